-- Configuration, the audit log, alerts and roll-ups.

-- Answers whether the version was the expected one. It waits for commits that were routed with
-- that version, so none of them lands after the change.
CREATE FUNCTION put_config(expected bigint, kinds text[], ids text[], jsons text[],
    ats bigint[], actors text[], actions text[], targets text[], details text[],
    a_kind smallint[], a_endpoint bigint[], a_example text[])
RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write(2);
    UPDATE config SET version = version + 1 WHERE version = expected;
    IF NOT FOUND THEN RETURN false; END IF;
    INSERT INTO documents (kind, id, json, place, version)
    SELECT *, expected + 1 FROM unnest(kinds, ids, jsons) WITH ORDINALITY
    ON CONFLICT (kind, id) DO UPDATE
        SET json = excluded.json, version = excluded.version, place = excluded.place;
    CALL log_actions(ats, actors, actions, targets, details);
    CALL count_alerts(a_kind, a_endpoint, a_example);
    RETURN true;
END $$;

CREATE FUNCTION add_audit(ats bigint[], actors text[], actions text[], targets text[], details text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write();
    CALL log_actions(ats, actors, actions, targets, details);
END $$;

CREATE FUNCTION raise_alerts(kinds smallint[], endpoints bigint[], examples text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write();
    CALL count_alerts(kinds, endpoints, examples);
END $$;

-- The keys differ and are sorted, so that two nodes cannot deadlock. `all_counts` holds each
-- roll-up's counts in turn.
CREATE FUNCTION add_rollups(endpoints bigint[], starts bigint[], all_counts bigint[], width int)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write();
    INSERT INTO rollups AS r (endpoint, start, counts)
    SELECT endpoint, start, all_counts[(place - 1) * width + 1 : place * width]
    FROM unnest(endpoints, starts) WITH ORDINALITY k(endpoint, start, place)
    ON CONFLICT (endpoint, start) DO UPDATE
        SET counts = ARRAY(SELECT unnest(r.counts) + unnest(excluded.counts));
END $$;

-- Pending deliveries, as lanes read them and operators change them.

-- The page, and then a row with only the due time of whatever comes next.
CREATE FUNCTION due(id bigint, now bigint, skip bigint[], max_rows bigint, max_bytes bigint,
    untripped_first bool)
RETURNS TABLE (due_at bigint, event bigint, event_id text, body bytea, traceparent text,
    generation int, step int, budget_used int, attempt_count int, tripped bool, in_line bool,
    fault text)
LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    floor bigint := (SELECT due_floor FROM tallies WHERE endpoint = id AND dead_of = 0);
BEGIN
    IF untripped_first THEN
        untripped_first := (
            SELECT true FROM pending
            WHERE endpoint = id AND due_at BETWEEN floor AND now AND NOT tripped
                AND event NOT IN (SELECT unnest(skip))
            ORDER BY due_at LIMIT 1
        ) IS NOT NULL;
    END IF;
    RETURN QUERY WITH page AS (
        SELECT due_at, event, event_id, body, traceparent, generation, step, budget_used,
            attempt_count, tripped, line IS NOT NULL,
            CASE WHEN generation = 0 AND step = 0 THEN last_error END
        FROM (
            SELECT p.*, e.*, sum(length(e.body))
                OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
            FROM (
                SELECT * FROM pending
                WHERE endpoint = id AND due_at BETWEEN floor AND now
                    AND NOT (untripped_first AND tripped) AND event NOT IN (SELECT unnest(skip))
                ORDER BY due_at, event LIMIT max_rows
            ) p, LATERAL (
                SELECT event_id, traceparent, coalesce(p.corrected_body, body) AS body
                FROM events WHERE seq = p.event OFFSET 0
            ) e
        ) candidates
        WHERE bytes_before IS NULL OR bytes_before < max_bytes
    )
    SELECT * FROM page UNION ALL (
        SELECT due_at, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
        FROM pending WHERE endpoint = id AND due_at >= floor
            AND event NOT IN (SELECT unnest(skip) UNION ALL SELECT event FROM page)
        ORDER BY due_at LIMIT 1
    );
END $$;

CREATE FUNCTION due_endpoints(shards smallint[]) RETURNS TABLE (id bigint, earliest bigint)
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT t.endpoint, p.due_at FROM (
        SELECT * FROM tallies
        WHERE dead_of = 0 AND count > 0 AND (endpoint & 255)::smallint IN (SELECT unnest(shards))
        ORDER BY endpoint OFFSET 0
    ) t, LATERAL (
        SELECT due_at FROM pending WHERE endpoint = t.endpoint AND due_at >= t.due_floor
        ORDER BY due_at LIMIT 1
    ) p;
END $$;

CREATE PROCEDURE discard(d deliveries, now bigint, reason text) LANGUAGE plpgsql AS $$
BEGIN
    UPDATE deliveries SET status = 3, generation = generation + 1, step = 0, due_at = NULL,
        finished_at = now, line = NULL, last_error = coalesce(reason, last_error)
    WHERE status = d.status AND event = d.event AND endpoint = d.endpoint;
END $$;

-- Answers with the places of the targets that it changed.
CREATE FUNCTION revise(now bigint, t_event bigint[], t_endpoint bigint[], t_status smallint[],
    t_line text[], replaying bool, new_body bytea, reason text,
    ats bigint[], actors text[], actions text[], targets text[], details text[])
RETURNS int[] LANGUAGE plpgsql AS $$
DECLARE
    d deliveries;
    one change;
    changes change[] := '{}';
    changed int[] := '{}';
BEGIN
    CALL begin_write(1, 2);
    IF replaying THEN
        WITH taken AS (
            DELETE FROM deliveries was USING (
                SELECT generate_series(1, cardinality(t_event)) place, unnest(t_event) event,
                    unnest(t_endpoint) endpoint, unnest(t_status) status, unnest(t_line) line
            ) t, LATERAL (
                SELECT ctid FROM deliveries
                WHERE status = t.status AND event = t.event AND endpoint = t.endpoint
                    AND NOT (new_body IS NOT NULL AND ever_delivered)
                    AND (SELECT body IS NOT NULL FROM events WHERE seq = t.event)
                OFFSET 0
            ) current
            WHERE was.status = t.status AND was.ctid = current.ctid
            RETURNING was.*, t.place, coalesce(was.line, t.line) AS new_line, removal(was) AS removal
        ), logged AS (
            INSERT INTO attempt_log (event, endpoint, attempts, responses)
            SELECT event, endpoint, attempts, responses FROM taken WHERE attempts <> ''
        ), queued AS (
            INSERT INTO pending (event, endpoint, generation, attempt_count, cause, tripped,
                ever_delivered, last_error, line, corrected_body, due_at)
            SELECT event, endpoint, generation + 1, attempt_count, cause, tripped, ever_delivered,
                last_error, new_line, coalesce(new_body, corrected_body),
                CASE
                    WHEN line IS NULL AND new_line IS NOT NULL THEN NULL
                    WHEN status = 0 AND due_at IS NULL THEN NULL
                    ELSE now
                END
            FROM taken
        )
        SELECT ARRAY(SELECT place FROM taken ORDER BY place), ARRAY(
            SELECT (endpoint, 0, count(*), NULL, new_line)::change FROM taken
            GROUP BY endpoint, new_line
            UNION ALL SELECT unnest(removal) FROM taken)
        INTO changed, changes;
    ELSE
        FOR i IN 1..cardinality(t_event) LOOP
            SELECT * INTO d FROM deliveries
            WHERE status = t_status[i] AND event = t_event[i] AND endpoint = t_endpoint[i];
            CONTINUE WHEN NOT FOUND OR d.status NOT IN (0, 2);
            CALL discard(d, now, reason);
            FOREACH one IN ARRAY removal(d) LOOP changes := changes || one; END LOOP;
            changed := changed || i;
        END LOOP;
    END IF;
    IF changed <> '{}' THEN
        CALL account(changes, now);
        CALL log_actions(ats, actors, actions, targets, details);
    END IF;
    RETURN changed;
END $$;

CREATE FUNCTION add_deliveries(now bigint, d_event bigint[], d_endpoint bigint[], d_line text[],
    d_fault text[])
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    changes change[] := '{}';
BEGIN
    CALL begin_write(1, 2);
    FOR i IN 1..cardinality(d_event) LOOP
        PERFORM FROM deliveries WHERE event = d_event[i] AND endpoint = d_endpoint[i];
        CONTINUE WHEN FOUND;
        UPDATE events SET delivery_count = delivery_count + 1
        WHERE seq = d_event[i] AND body IS NOT NULL;
        CONTINUE WHEN NOT FOUND;
        INSERT INTO pending (event, endpoint, due_at, line, last_error) VALUES
            (d_event[i], d_endpoint[i], CASE WHEN d_line[i] IS NULL THEN now END, d_line[i], d_fault[i]);
        changes := changes || (d_endpoint[i], 0, 1, NULL, d_line[i])::change;
    END LOOP;
    CALL account(changes, now);
    RETURN cardinality(changes);
END $$;

CREATE FUNCTION dissolve_lines(id bigint, now bigint, max_rows bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    changes change[];
BEGIN
    CALL begin_write(1, 2);
    WITH unblocked AS (
        UPDATE dead d SET line = NULL FROM (
            SELECT ctid, line FROM dead WHERE endpoint = id AND line IS NOT NULL
            ORDER BY line LIMIT max_rows
        ) old WHERE d.ctid = old.ctid RETURNING old.line
    ), freed AS (
        UPDATE pending p SET line = NULL, due_at = coalesce(due_at, now) FROM (
            SELECT ctid, line FROM pending WHERE endpoint = id AND line IS NOT NULL
            ORDER BY line LIMIT max_rows - (SELECT count(*) FROM unblocked)
        ) old WHERE p.ctid = old.ctid RETURNING old.line
    )
    SELECT ARRAY(SELECT (id, 0, 0, NULL, line)::change
                 FROM (TABLE unblocked UNION ALL TABLE freed) taken)
    INTO changes;
    CALL account(changes, now);
    RETURN cardinality(changes);
END $$;

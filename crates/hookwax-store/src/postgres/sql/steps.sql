-- The steps that writes share.
--
-- Each write is one call of one function. So it takes one round trip, keeps no state in the
-- session, and ends by itself even if its node freezes.
--
-- Locks are advisory, under one class, and always taken in the order of their numbers:
--   1  held by every write that changes deliveries, except commits
--   2  shared by commits; held alone by writes that must not run beside one
--   3  the outbox
--   4  alerts (after any rows of tallies)
--   5  nodes and leases
--   100 to 163  one for each commit under way, which makes its seqs unique

CREATE FUNCTION lock_class() RETURNS int LANGUAGE sql IMMUTABLE RETURN x'686b7778'::int;

CREATE FUNCTION clock_micros() RETURNS bigint LANGUAGE sql
RETURN (extract(epoch FROM clock_timestamp()) * 1000000)::bigint;

CREATE PROCEDURE begin_write(VARIADIC locks int[] DEFAULT '{}') LANGUAGE plpgsql AS $$
DECLARE
    number int;
BEGIN
    -- What a write reads after taking a lock must include what the last holder wrote.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'Hookwax needs the default isolation level: ALTER ROLE % SET '
            'default_transaction_isolation = ''read committed''', quote_ident(session_user);
    END IF;
    IF current_setting('synchronous_commit') NOT IN ('on', 'remote_apply') THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    FOREACH number IN ARRAY locks LOOP
        PERFORM pg_advisory_xact_lock(lock_class(), number);
    END LOOP;
END $$;

-- What a write did to some deliveries of one endpoint, tally and line.
CREATE TYPE change AS (
    endpoint bigint,
    dead_of smallint,
    delta int,
    -- The earliest due time that it set.
    due_at bigint,
    line text COLLATE "C"
);

-- The change that takes a delivery out of its tally and line.
CREATE FUNCTION removal(d deliveries) RETURNS change[] LANGUAGE sql IMMUTABLE
RETURN CASE d.status
    WHEN 0 THEN ARRAY[(d.endpoint, 0, -1, NULL, d.line)::change]
    WHEN 2 THEN ARRAY[(d.endpoint, d.cause, -1, NULL, NULL)::change,
                      (d.endpoint, 0, 0, NULL, d.line)::change]
END;

-- Brings tallies, line heads and due floors up to date. An endpoint's pending tally is also the
-- lock on its lines: whoever gets it second sees what the first did.
CREATE PROCEDURE account(changes change[], now bigint) LANGUAGE plpgsql AS $$
DECLARE
    churned bigint[];
    id bigint;
BEGIN
    WITH counted AS (
        INSERT INTO tallies AS t (endpoint, dead_of, count, due_floor, churn)
        SELECT c.endpoint, c.dead_of, sum(c.delta), least(min(c.due_at), now),
            sum(greatest(abs(c.delta), 1))
        FROM unnest(changes) c GROUP BY 1, 2 ORDER BY 1, 2
        ON CONFLICT (endpoint, dead_of) DO UPDATE SET
            count = t.count + excluded.count,
            due_floor = least(nullif(t.due_floor, CASE t.count WHEN 0 THEN t.due_floor END),
                              excluded.due_floor),
            churn = CASE WHEN t.dead_of = 0 AND t.count > 0 THEN t.churn + excluded.churn ELSE 0 END
        RETURNING t.endpoint, t.churn, t.dead_of
    )
    SELECT array_agg(endpoint) INTO churned FROM counted WHERE churn > 4000 AND dead_of = 0;

    IF EXISTS (SELECT FROM unnest(changes) WHERE line IS NOT NULL) THEN
        UPDATE pending SET due_at = now WHERE ctid = ANY (ARRAY(
            SELECT first.ctid
            FROM (SELECT DISTINCT endpoint, line FROM unnest(changes) WHERE line IS NOT NULL) c,
            LATERAL (
                SELECT ctid, due_at FROM pending WHERE endpoint = c.endpoint AND line = c.line
                ORDER BY due_at IS NULL, event LIMIT 1
            ) first
            WHERE first.due_at IS NULL AND NOT EXISTS (
                SELECT FROM dead WHERE endpoint = ANY (ARRAY[c.endpoint]) AND line = c.line
                ORDER BY endpoint OFFSET 0
            )
        ));
    END IF;

    FOREACH id IN ARRAY coalesce(churned, '{}') LOOP
        UPDATE tallies t SET churn = 0, due_floor = coalesce((
            SELECT due_at FROM pending WHERE endpoint = id AND due_at >= t.due_floor
            ORDER BY due_at LIMIT 1
        ), now) WHERE t.endpoint = id AND t.dead_of = 0;
    END LOOP;
END $$;

CREATE PROCEDURE count_alerts(kinds smallint[], endpoints bigint[], examples text[])
LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(kinds) > 0 THEN
        PERFORM pg_advisory_xact_lock(lock_class(), 4);
        INSERT INTO alerts AS a (kind, endpoint, count, serial, example)
        SELECT kind, endpoint, count(*), clock_micros(),
            (array_agg(example ORDER BY place DESC) FILTER (WHERE example IS NOT NULL))[1]
        FROM unnest(kinds, endpoints, examples) WITH ORDINALITY n(kind, endpoint, example, place)
        GROUP BY kind, endpoint
        ON CONFLICT (kind, endpoint) DO UPDATE SET
            count = a.count + excluded.count, example = coalesce(excluded.example, a.example);
    END IF;
END $$;

CREATE PROCEDURE log_actions(ats bigint[], actors text[], actions text[], targets text[],
    details text[])
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit (at, actor, action, target, detail)
    SELECT * FROM unnest(ats, actors, actions, targets, details);
END $$;

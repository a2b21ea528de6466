-- The group commit.
--
-- Rows are found by a lateral subquery and changed by ctid. Written as a plain join, a plan made
-- while the table was empty would read all of it for every commit.

-- Nothing is written if the configuration is stale, or if any of the ids is taken. The caller
-- sorts events by id, so that two nodes with the same ids wait in turn and do not deadlock.
CREATE FUNCTION group_commit(
    now bigint, config_version bigint, alone bool,
    -- New events. The first two lists go on with further ids, which are only looked up.
    e_partner text[], e_id text[], e_place int[], e_type text[], e_key text[], e_trace text[],
    e_fingerprint bytea[], e_body bytea[], e_deliveries int[],
    -- Their deliveries.
    d_place int[], d_endpoint bigint[], d_line text[], d_fault text[],
    -- Outcomes, and the different leases that they name.
    o_event bigint[], o_endpoint bigint[], o_generation int[], o_step int[], o_epoch bigint[],
    o_counts int[], o_trips bool[], o_status smallint[], o_due bigint[], o_holds bool[],
    o_cause smallint[], o_error text[], o_attempts bytea[], o_responses bytea[],
    l_shard smallint[], l_epoch bigint[],
    -- Alerts to count, each with its outcome's place or 0, and alerts that were sent.
    a_kind smallint[], a_endpoint bigint[], a_example text[], a_outcome int[],
    s_kind smallint[], s_endpoint bigint[], s_serial bigint[], s_count bigint[],
    OUT stale bool, OUT first_seq bigint, OUT unapplied int[],
    OUT taken_place int[], OUT taken_seq bigint[], OUT taken_fingerprint bytea[],
    OUT taken_deliveries int[]
) LANGUAGE plpgsql AS $$
DECLARE
    slot int := 0;
    lead bigint;
    lost_epochs bigint[];
    changes change[] := '{}';
    together int[] := '{}';
    d deliveries;
    i int;
BEGIN
    stale := false;
    unapplied := '{}';
    IF alone THEN CALL begin_write(1, 2); ELSE CALL begin_write(); END IF;

    IF cardinality(e_id) > 0 THEN
        SELECT array_agg(n.place), array_agg(e.seq), array_agg(e.fingerprint),
            array_agg(e.delivery_count)
        INTO taken_place, taken_seq, taken_fingerprint, taken_deliveries
        FROM (SELECT unnest(e_partner) partner, unnest(e_id) id,
                  generate_series(0, cardinality(e_id) - 1) place) n,
            LATERAL (SELECT seq, fingerprint, delivery_count FROM events
                     WHERE event_id = n.id AND partner = n.partner OFFSET 0) e;
        IF taken_place IS NOT NULL THEN RETURN; END IF;
    END IF;

    PERFORM pg_advisory_xact_lock_shared(lock_class(), 2);
    IF config_version IS NOT NULL THEN
        stale := config_version <> (SELECT version FROM config);
        IF stale THEN RETURN; END IF;
    END IF;

    IF cardinality(l_shard) > 0 THEN
        lost_epochs := ARRAY(
            SELECT l.epoch * 256 + l.shard FROM unnest(l_shard, l_epoch) l(shard, epoch)
            WHERE l.epoch <> (SELECT epoch FROM leases WHERE shard = l.shard));
        -- The shard's new owner may be writing to the same deliveries.
        IF cardinality(lost_epochs) > 0 AND NOT alone THEN
            unapplied := NULL;
            RETURN;
        END IF;
    END IF;

    IF cardinality(e_place) > 0 THEN
        WHILE NOT pg_try_advisory_xact_lock(lock_class(), 100 + slot) LOOP
            slot := slot + 1;
            IF slot = 63 THEN PERFORM pg_advisory_xact_lock(lock_class(), 163); END IF;
        END LOOP;
        SELECT greatest(now << 20, (highest_deleted | 63) + 1,
                (SELECT (seq | 63) + 1 FROM events ORDER BY seq DESC LIMIT 1)) + slot, lead_ms
        INTO first_seq, lead FROM log_bounds;

        INSERT INTO events (seq, accepted_at, delivery_count, partner, event_id, event_type,
            ordering_key, traceparent, fingerprint, body)
        SELECT first_seq + 64 * unnest(e_place), now, unnest(e_deliveries),
            unnest(e_partner[:cardinality(e_place)]), unnest(e_id[:cardinality(e_place)]),
            unnest(e_type), unnest(e_key), unnest(e_trace), unnest(e_fingerprint), unnest(e_body);

        WITH added AS (
            INSERT INTO pending (event, endpoint, due_at, line, last_error)
            SELECT first_seq + 64 * place, endpoint, CASE WHEN line IS NULL THEN now END, line, fault
            FROM (SELECT unnest(d_place) place, unnest(d_endpoint) endpoint, unnest(d_line) line,
                      unnest(d_fault) fault) new
            RETURNING endpoint, line
        )
        SELECT ARRAY(SELECT (endpoint, 0, count(*), NULL, line)::change
                     FROM added GROUP BY endpoint, line)
        INTO changes;
    END IF;

    -- Nearly every outcome is a success that applies. Those are written together.
    IF lost_epochs = '{}' THEN
        WITH finished AS (
            DELETE FROM pending p USING (
                SELECT generate_series(1, cardinality(o_event)) place, unnest(o_event) event,
                    unnest(o_endpoint) endpoint, unnest(o_generation) generation,
                    unnest(o_step) step, unnest(o_counts) counts, unnest(o_trips) trips,
                    unnest(o_status) status, unnest(o_attempts) attempts,
                    unnest(o_responses) responses
            ) o, LATERAL (
                SELECT ctid FROM pending
                WHERE event = o.event AND endpoint = o.endpoint AND o.status = 1
                    AND generation = o.generation AND step = o.step - 1
                OFFSET 0
            ) current
            WHERE p.ctid = current.ctid
            RETURNING o.place, p.event, p.endpoint, p.generation, o.step,
                p.budget_used + o.counts AS budget_used, p.attempt_count + o.counts AS attempt_count,
                p.tripped OR o.trips AS tripped, p.line, p.corrected_body, o.attempts, o.responses
        ), filed AS (
            INSERT INTO delivered (status, ever_delivered, finished_at, event, endpoint, generation,
                step, budget_used, attempt_count, tripped, corrected_body, attempts, responses)
            SELECT 1, true, now, event, endpoint, generation, step, budget_used, attempt_count,
                tripped, corrected_body, attempts, responses
            FROM finished
        )
        SELECT ARRAY(SELECT place FROM finished), changes || ARRAY(
            SELECT (endpoint, 0, -count(*), NULL, line)::change FROM finished GROUP BY endpoint, line)
        INTO together, changes;
    END IF;

    IF cardinality(together) < cardinality(o_event) THEN
        FOR i IN SELECT generate_series(1, cardinality(o_event)) EXCEPT SELECT unnest(together)
            ORDER BY 1
        LOOP
            SELECT * INTO d FROM pending
            WHERE event = o_event[i] AND endpoint = o_endpoint[i]
                AND generation = o_generation[i] AND step = o_step[i] - 1
                AND o_epoch[i] * 256 + (endpoint & 255) <> ALL (lost_epochs);
            IF NOT FOUND THEN
                unapplied := unapplied || i;
                CALL log_late_outcome(o_event[i], o_endpoint[i], o_generation[i], o_step[i],
                    o_counts[i], o_status[i] = 1, o_attempts[i], o_responses[i]);
                CONTINUE;
            END IF;
            d.status := o_status[i];
            d.step := o_step[i];
            d.due_at := o_due[i];
            d.cause := o_cause[i];
            d.last_error := o_error[i];
            d.tripped := d.tripped OR o_trips[i];
            d.budget_used := d.budget_used + o_counts[i];
            d.attempt_count := d.attempt_count + o_counts[i];
            DELETE FROM pending WHERE event = d.event AND endpoint = d.endpoint;
            IF d.status = 0 THEN
                changes := changes || (d.endpoint, 0, 0, d.due_at, NULL)::change;
                INSERT INTO attempt_log (event, endpoint, attempts, responses)
                SELECT d.event, d.endpoint, o_attempts[i], o_responses[i] WHERE o_attempts[i] <> '';
            ELSE
                changes := changes || (d.endpoint, 0, -1, NULL, d.line)::change;
                IF d.status = 2 THEN
                    changes := changes || (d.endpoint, d.cause, 1, NULL, NULL)::change;
                END IF;
                d.finished_at := now;
                d.ever_delivered := d.ever_delivered OR d.status = 1;
                d.line := CASE WHEN o_holds[i] THEN d.line END;
                d.attempts := o_attempts[i];
                d.responses := o_responses[i];
            END IF;
            INSERT INTO deliveries VALUES (d.*);
        END LOOP;
    END IF;

    IF cardinality(changes) > 0 THEN CALL account(changes, now); END IF;

    IF cardinality(s_kind) > 0 THEN PERFORM pg_advisory_xact_lock(lock_class(), 4); END IF;
    FOR i IN 1..cardinality(s_kind) LOOP
        UPDATE alerts SET count = count - s_count[i], serial = serial + 1, sent_at = now
        WHERE kind = s_kind[i] AND endpoint = s_endpoint[i] AND serial = s_serial[i];
    END LOOP;
    IF cardinality(a_kind) > 0 THEN
        SELECT array_agg(kind), array_agg(endpoint), array_agg(example)
        INTO a_kind, a_endpoint, a_example
        FROM unnest(a_kind, a_endpoint, a_example, a_outcome) a(kind, endpoint, example, outcome)
        WHERE outcome <> ALL (unapplied);
        CALL count_alerts(a_kind, a_endpoint, a_example);
    END IF;

    -- Another node's clock is ahead of this one's. Doubling keeps this write rare.
    IF (first_seq + 64 * cardinality(e_place)) >> 20 >= now + lead THEN
        UPDATE log_bounds SET lead_ms =
            greatest(lead_ms, 2 * (((first_seq + 64 * cardinality(e_place)) >> 20) - now));
    END IF;
END $$;

-- An outcome that does not apply still records a request that was made, unless it is a repeat.
CREATE PROCEDURE log_late_outcome(its_event bigint, its_endpoint bigint, its_generation int,
    its_step int, counts int, succeeded bool, its_attempts bytea, its_responses bytea)
LANGUAGE plpgsql AS $$
DECLARE
    its_status smallint;
BEGIN
    IF (SELECT body IS NULL FROM events WHERE seq = its_event) THEN its_responses := NULL; END IF;
    UPDATE deliveries SET attempt_count = attempt_count + counts,
        ever_delivered = ever_delivered OR succeeded,
        attempts = CASE WHEN status <> 0 THEN coalesce(attempts, '') || its_attempts END,
        responses = CASE WHEN status <> 0 THEN coalesce(responses, '') || its_responses END
    WHERE event = its_event AND endpoint = its_endpoint
        AND (generation <> its_generation OR step < its_step)
    RETURNING status INTO its_status;
    IF its_status = 0 AND its_attempts <> '' THEN
        INSERT INTO attempt_log (event, endpoint, attempts, responses)
        VALUES (its_event, its_endpoint, its_attempts, its_responses);
    END IF;
END $$;

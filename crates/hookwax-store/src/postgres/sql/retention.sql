-- Deleting by age and on request.

CREATE PROCEDURE delete_events(seqs bigint[]) LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(seqs) > 0 THEN
        DELETE FROM deliveries WHERE event = ANY (seqs);
        DELETE FROM attempt_log WHERE event = ANY (seqs);
        DELETE FROM events WHERE seq = ANY (seqs);
        UPDATE log_bounds
        SET highest_deleted = greatest(highest_deleted, (SELECT max(seq) FROM unnest(seqs) seq));
    END IF;
END $$;

-- Runs beside commits, which cannot make a finished delivery pending again.
CREATE FUNCTION prune(cutoff bigint, after bigint, max_rows bigint,
    OUT deleted bigint, OUT resume_after bigint)
LANGUAGE plpgsql AS $$
DECLARE
    examined bigint[];
    expired bigint[];
BEGIN
    CALL begin_write(1);
    examined := ARRAY(
        SELECT seq FROM (
            SELECT seq, bool_or(accepted_at >= cutoff) OVER (ROWS UNBOUNDED PRECEDING) AS too_new
            FROM (SELECT seq, accepted_at FROM events WHERE seq > after ORDER BY seq LIMIT max_rows) e
        ) walked WHERE NOT too_new);
    expired := ARRAY(
        SELECT seq FROM unnest(examined) seq WHERE seq NOT IN (
            SELECT event FROM deliveries
            WHERE event = ANY (examined) AND (status IN (0, 2) OR finished_at >= cutoff)));
    CALL delete_events(expired);
    deleted := cardinality(expired);
    resume_after := examined[max_rows];
END $$;

CREATE FUNCTION prune_summaries(cutoff bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write(1);
    DELETE FROM rollups WHERE start < cutoff;
    CALL begin_write(4);
    DELETE FROM alerts WHERE count = 0 AND sent_at < cutoff;
END $$;

-- Answers with the endpoints whose deliveries it discarded.
CREATE FUNCTION erase_payload(its_seq bigint, now bigint) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    d deliveries;
    changes change[] := '{}';
    discarded bigint[] := '{}';
BEGIN
    CALL begin_write(1, 2);
    FOR d IN SELECT * FROM deliveries WHERE event = its_seq AND status IN (0, 2) LOOP
        CALL discard(d, now, NULL);
        changes := changes || removal(d);
        discarded := discarded || d.endpoint;
    END LOOP;
    UPDATE events SET body = NULL WHERE seq = its_seq;
    UPDATE deliveries SET corrected_body = NULL, responses = NULL WHERE event = its_seq;
    UPDATE attempt_log SET responses = NULL WHERE event = its_seq;
    CALL account(changes, now);
    RETURN discarded;
END $$;

CREATE FUNCTION erase_partner(name text, max_rows bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    seqs bigint[];
    changes change[];
BEGIN
    CALL begin_write(1, 2);
    seqs := ARRAY(SELECT seq FROM events WHERE partner = ANY (ARRAY[name]) AND partner <> ''
                  ORDER BY partner, seq LIMIT max_rows);
    changes := ARRAY(SELECT unnest(removal(d)) FROM deliveries d WHERE event = ANY (seqs));
    CALL delete_events(seqs);
    CALL account(changes, 0);
    RETURN cardinality(seqs);
END $$;

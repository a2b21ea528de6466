-- Events that applications publish inside their own transactions.

-- Answers with the event's id. It only appends, so an open transaction blocks nobody.
CREATE FUNCTION publish(event_type text, data json, event_id text DEFAULT NULL,
    partner text DEFAULT '(none)', ordering_key text DEFAULT NULL,
    occurred_at timestamptz DEFAULT NULL)
RETURNS text LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes bytea := convert_to(data::text, 'UTF8');
    now timestamptz := clock_timestamp();
BEGIN
    IF event_type IS NULL OR data IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'hookwax.publish needs event_type and data';
    END IF;
    -- A lookup that found nothing must not send one customer's data to the shared endpoints.
    IF partner IS NULL OR partner = '' THEN
        RAISE null_value_not_allowed USING MESSAGE =
            'hookwax.publish: partner is null or empty; leave it out for an event without one';
    END IF;
    IF length(bytes) > 1048576 THEN
        RAISE program_limit_exceeded USING MESSAGE =
            format('hookwax.publish: data is %s bytes, and the limit is 1 MiB', length(bytes));
    END IF;
    IF length(convert_to(concat(event_type, event_id, partner, ordering_key), 'UTF8')) > 4096 THEN
        RAISE program_limit_exceeded USING MESSAGE =
            'hookwax.publish: event_type, event_id, partner and ordering_key exceed 4 KiB together';
    END IF;
    event_id := coalesce(event_id, gen_random_uuid()::text);
    INSERT INTO hookwax.outbox
        (created_at, event_id, event_type, occurred_at, partner, ordering_key, data)
    VALUES (extract(epoch FROM now) * 1000, event_id, event_type,
        rtrim(to_json(coalesce(occurred_at, now) AT TIME ZONE 'UTC') #>> '{}') || 'Z',
        nullif(partner, '(none)'), ordering_key, bytes);
    RETURN event_id;
END $$;

CREATE FUNCTION waiting_outbox(max_rows bigint, max_bytes bigint) RETURNS SETOF outbox
LANGUAGE plpgsql STABLE AS $$
DECLARE
    next outbox;
    bytes bigint;
BEGIN
    FOR next IN SELECT * FROM outbox WHERE refusal IS NULL ORDER BY id LIMIT max_rows LOOP
        EXIT WHEN bytes + length(next.data) > max_bytes;
        bytes := coalesce(bytes, 0) + length(next.data);
        RETURN NEXT next;
    END LOOP;
END $$;

CREATE FUNCTION settle_outbox(done bigint[], refused bigint[], reasons text[], alert smallint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write(3);
    DELETE FROM outbox WHERE id = ANY (done);
    FOR i IN 1..cardinality(refused) LOOP
        -- Two nodes may both have refused it, and only the first counts.
        UPDATE outbox SET refusal = reasons[i] WHERE id = refused[i] AND refusal IS NULL;
        IF FOUND THEN CALL count_alerts(ARRAY[alert], '{0}', ARRAY[refused[i]::text]); END IF;
    END LOOP;
END $$;

CREATE FUNCTION retry_outbox(its_id bigint) RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write(3);
    UPDATE outbox SET refusal = NULL WHERE id = its_id AND refusal IS NOT NULL;
    RETURN FOUND;
END $$;

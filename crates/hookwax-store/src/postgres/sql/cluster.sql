-- Nodes and their leases, on the database's clock.

-- Forgets the nodes that have expired, this one too, and then records that this one is alive.
CREATE PROCEDURE check_in(its_id text, its_name text, its_version text, its_start bigint,
    ttl_ms bigint)
LANGUAGE plpgsql AS $$
DECLARE
    now timestamptz := clock_timestamp();
BEGIN
    WITH expired AS (DELETE FROM nodes WHERE expires_at <= now RETURNING id)
    UPDATE leases SET node = NULL WHERE node IN (SELECT id FROM expired);
    INSERT INTO nodes
    VALUES (its_id, its_name, its_version, its_start, now, now + ttl_ms * interval '1 ms')
    ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, expires_at = excluded.expires_at;
END $$;

-- A write needs nothing more of its node once it has begun, except that its request's last bytes
-- arrive and its answer can be sent. If the node is lost just then, no timeout of the server's
-- would free the locks.
CREATE PROCEDURE end_abandoned_writes() LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_terminate_backend(a.pid)
    FROM (SELECT DISTINCT pid FROM pg_locks
          WHERE locktype = 'advisory' AND classid = lock_class() AND objid > 0 AND granted) holder,
        pg_stat_get_activity(holder.pid) a
    WHERE a.wait_event_type = 'Client' AND a.state_change < clock_timestamp() - interval '3 s'
        AND a.datid = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND pg_get_userbyid(a.usesysid) = current_user;
END $$;

CREATE FUNCTION heartbeat(its_id text, its_name text, its_version text, its_start bigint,
    ttl_ms bigint, OUT shards smallint[], OUT epochs bigint[], OUT live_nodes bigint,
    OUT free_shards bigint, OUT config_version bigint)
LANGUAGE plpgsql AS $$
BEGIN
    CALL end_abandoned_writes();
    CALL begin_write(5);
    CALL check_in(its_id, its_name, its_version, its_start, ttl_ms);
    -- Keeps the tallies, which every node polls, down to the endpoints that have work.
    DELETE FROM tallies
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM tallies WHERE count = 0 FOR UPDATE SKIP LOCKED));
    SELECT coalesce(array_agg(shard ORDER BY shard) FILTER (WHERE node = its_id), '{}'),
        coalesce(array_agg(epoch ORDER BY shard) FILTER (WHERE node = its_id), '{}'),
        (SELECT count(*) FROM nodes), count(*) FILTER (WHERE node IS NULL),
        (SELECT version FROM config)
    INTO shards, epochs, live_nodes, free_shards, config_version FROM leases;
END $$;

-- Waits for the commits under way, so that whatever the new owner reads includes them, and every
-- later one sees the new epoch. Epochs follow the clock, so a restore cannot bring one back.
CREATE FUNCTION acquire(its_id text, its_name text, its_version text, its_start bigint,
    ttl_ms bigint, wanted bigint, OUT shards smallint[], OUT epochs bigint[])
LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write(2, 5);
    CALL check_in(its_id, its_name, its_version, its_start, ttl_ms);
    WITH taken AS (
        UPDATE leases SET node = its_id, epoch = greatest(epoch + 1, clock_micros())
        WHERE shard IN (SELECT shard FROM leases WHERE node IS NULL ORDER BY shard LIMIT wanted)
        RETURNING shard, epoch
    )
    SELECT coalesce(array_agg(shard ORDER BY shard), '{}'),
        coalesce(array_agg(epoch ORDER BY shard), '{}')
    INTO shards, epochs FROM taken;
END $$;

CREATE FUNCTION release(shards smallint[], epochs bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write(5);
    UPDATE leases SET node = NULL WHERE (shard, epoch) IN (SELECT * FROM unnest(shards, epochs));
END $$;

CREATE FUNCTION leave(its_id text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CALL begin_write(5);
    UPDATE leases SET node = NULL WHERE node = its_id;
    DELETE FROM nodes WHERE id = its_id;
END $$;

CREATE FUNCTION hint(payloads text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('hookwax', payload) FROM unnest(payloads) payload;
END $$;

-- A queue is empty one minute and huge the next, so its statistics mislead. Each function that
-- nodes call is planned once, and left no way to a large table but its indexes.
DO $$
DECLARE
    entry regprocedure;
BEGIN
    FOR entry IN
        SELECT p.oid FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
        WHERE pronamespace = 'hookwax'::regnamespace AND prokind = 'f' AND lanname = 'plpgsql'
            AND proname <> 'publish'
    LOOP
        EXECUTE format('ALTER FUNCTION %s SET search_path = hookwax, pg_temp
            SET plan_cache_mode = force_generic_plan SET jit = off SET work_mem = ''32MB''
            SET max_parallel_workers_per_gather = 0
            SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
            SET enable_hashjoin = off SET enable_mergejoin = off SET enable_memoize = off', entry);
    END LOOP;
END $$;

REVOKE ALL ON ALL ROUTINES IN SCHEMA hookwax FROM PUBLIC;

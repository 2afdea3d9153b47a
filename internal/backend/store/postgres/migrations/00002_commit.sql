-- A group of changes is one statement, so it costs one round trip and one flush, and
-- a client that is paused or cut off holds no lock.
--
-- A change gives an outcome: an epoch or 0 if it was made, and otherwise, having
-- written nothing, one of those in outcome.go: -1 not found, -2 erased, -3 lease
-- lost, -4 conflict, -5 claimed, -6 exists, -7 leased.

-- +goose Up
CREATE TYPE pawl.change AS (
    op text, run bytea, epoch bigint, release boolean,
    machine bytea, definition bytea, subject bytea, parent bytea, source bytea, starter bytea,
    trial boolean, scripted boolean, started timestamptz,
    status bytea, state bytea, cause bytea, updated timestamptz, wake timestamptz, asks boolean,
    seq bigint, kinds text, digest bytea, hash bytea, salt bytea, seal bytea, claim bytea[], unclaim bytea[],
    shelf bytea, key bytea, value bytea, old bytea
);

-- +goose StatementBegin
CREATE FUNCTION pawl.put_note(c pawl.change) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF c.value IS NULL THEN
        DELETE FROM pawl.notes WHERE shelf = c.shelf AND key = c.key;
    ELSE
        INSERT INTO pawl.notes VALUES (c.shelf, c.key, c.value) ON CONFLICT (shelf, key) DO UPDATE SET value = excluded.value;
    END IF;
END $$;

-- swap_note changes a note only if it is still c.old.
CREATE FUNCTION pawl.swap_note(c pawl.change) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    IF c.old IS NULL THEN
        INSERT INTO pawl.notes VALUES (c.shelf, c.key, c.value) ON CONFLICT DO NOTHING;
    ELSIF c.value IS NULL THEN
        DELETE FROM pawl.notes WHERE shelf = c.shelf AND key = c.key AND value = c.old;
    ELSE
        UPDATE pawl.notes SET value = c.value WHERE shelf = c.shelf AND key = c.key AND value = c.old;
    END IF;
    RETURN CASE WHEN FOUND THEN 0 ELSE -4 END;
END $$;

-- claimed says whether a claim that c takes is held, or is listed twice. The group
-- holds their locks, so the answer stands until it commits.
CREATE FUNCTION pawl.claimed(c pawl.change, run_key bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN cardinality(c.claim) > (SELECT count(DISTINCT taken) FROM unnest(c.claim) taken) OR EXISTS (
        SELECT FROM pawl.claims held WHERE held.claim = ANY (c.claim)
            AND (held.run = run_key AND held.claim = ANY (c.unclaim)) IS NOT TRUE);
END $$;

CREATE FUNCTION pawl.put_record(c pawl.change, run_key bigint, payload bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF c.unclaim IS NOT NULL THEN
        DELETE FROM pawl.claims WHERE claim = ANY (c.unclaim) AND run = run_key;
    END IF;
    IF c.claim IS NOT NULL THEN
        INSERT INTO pawl.claims SELECT unnest(c.claim), run_key;
    END IF;
    INSERT INTO pawl.records VALUES (run_key, c.seq, c.kinds, c.digest, c.hash, c.salt, payload);
    IF c.seal IS NOT NULL THEN
        INSERT INTO pawl.seals (run, seal) VALUES (run_key, c.seal) ON CONFLICT (run) DO UPDATE SET seal = excluded.seal;
    END IF;
    IF c.shelf IS NOT NULL THEN
        PERFORM pawl.put_note(c);
    END IF;
END $$;

CREATE FUNCTION pawl.create_run(writer text, c pawl.change, payload bytea, body bytea) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    run_key bigint;
BEGIN
    IF EXISTS (SELECT FROM pawl.runs WHERE id = c.run) THEN
        RETURN -6;
    END IF;
    -- The lock makes an erasure either wait for this run and find it, or come first.
    IF coalesce(c.parent, c.source) IS NOT NULL AND
        (SELECT bool_or(erased) FROM (SELECT erased FROM pawl.runs WHERE id IN (c.parent, c.source) FOR SHARE) above) THEN
        RETURN -2;
    END IF;
    IF c.claim IS NOT NULL AND pawl.claimed(c, NULL) THEN
        RETURN -5;
    END IF;
    INSERT INTO pawl.runs (id, machine, definition, subject, parent, source, starter, trial, scripted, started,
        status, state, cause, updated, wake, asks, epoch, owner)
    VALUES (c.run, c.machine, c.definition, c.subject, c.parent, c.source, c.starter, c.trial, c.scripted, c.started,
        c.status, c.state, c.cause, c.updated, c.wake, c.asks, c.epoch, CASE WHEN c.epoch > 0 THEN writer END)
    ON CONFLICT (id) DO NOTHING RETURNING key INTO run_key;
    IF NOT FOUND THEN
        RETURN -6;
    END IF;
    IF body IS NOT NULL THEN
        INSERT INTO pawl.definitions VALUES (c.definition, body) ON CONFLICT DO NOTHING;
    END IF;
    PERFORM pawl.put_record(c, run_key, payload);
    RETURN c.epoch;
END $$;

-- change_run does append, renew, acquire and release. A lease is lost only when it is
-- released or taken over: one that has merely expired is good again with its next use.
CREATE FUNCTION pawl.change_run(writer text, c pawl.change, payload bytea) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    r record;
    holder text;
BEGIN
    SELECT key, erased, epoch, owner INTO r FROM pawl.runs WHERE id = c.run FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN -1;
    ELSIF r.erased THEN
        RETURN -2;
    ELSIF c.op = 'acquire' THEN
        -- Nobody could renew while the database was down, so a restart renews all.
        IF EXISTS (SELECT FROM pawl.writers w WHERE w.id = r.owner
                AND greatest(w.expires, pg_postmaster_start_time() + w.term) > clock_timestamp()) THEN
            RETURN -7;
        END IF;
        UPDATE pawl.runs SET epoch = epoch + 1, owner = writer WHERE key = r.key;
        RETURN r.epoch + 1;
    ELSIF c.epoch <> 0 AND (c.epoch <> r.epoch OR r.owner IS NULL
            OR r.owner <> writer AND NOT EXISTS (SELECT FROM pawl.writers WHERE id = r.owner)) THEN
        RETURN -3;
    END IF;
    holder := CASE WHEN c.epoch = 0 THEN r.owner WHEN NOT c.release THEN writer END;
    IF c.op = 'append' THEN
        IF c.seq <> (SELECT coalesce(max(seq) + 1, 0) FROM pawl.records WHERE run = r.key) THEN
            RETURN -4;
        ELSIF c.claim IS NOT NULL AND pawl.claimed(c, r.key) THEN
            RETURN -5;
        END IF;
        PERFORM pawl.put_record(c, r.key, payload);
    END IF;
    IF c.status IS NOT NULL THEN
        UPDATE pawl.runs SET status = c.status, state = c.state, cause = c.cause, updated = c.updated, wake = c.wake, asks = c.asks, owner = holder
        WHERE key = r.key;
    ELSIF holder IS DISTINCT FROM r.owner THEN
        UPDATE pawl.runs SET owner = holder WHERE key = r.key;
    END IF;
    RETURN 0;
END $$;

-- commit_group also renews the writer's leases. Sent again, as after a lost answer, it
-- waits for the first try and gives that one's outcomes.
CREATE FUNCTION pawl.commit_group(writer text, lease interval, number bigint, claim_key bytea, claim_locks int[],
    changes json, payloads bytea[], bodies bytea[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    w record;
    c pawl.change;
    i int := 0;
    results bigint[] := '{}';
    changed bytea[] := '{}';
BEGIN
    INSERT INTO pawl.writers VALUES (writer, clock_timestamp() + lease, lease, 0) ON CONFLICT DO NOTHING;
    SELECT batch, outcomes INTO w FROM pawl.writers WHERE id = writer FOR UPDATE;
    -- The answer must mean that the commit is on disk, even a first try's.
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    IF w.batch >= number THEN
        RETURN CASE WHEN w.batch = number THEN w.outcomes END;
    ELSIF claim_key IS DISTINCT FROM (SELECT sha256(value) FROM pawl.settings WHERE name = 'claim_key') THEN
        RAISE 'another store has been copied into it since this process opened it; start the process again';
    END IF;
    PERFORM pg_advisory_xact_lock(x'7061776c'::int, stripe) FROM unnest(claim_locks) stripe;
    FOR c IN SELECT * FROM json_populate_recordset(NULL::pawl.change, changes) LOOP
        i := i + 1;
        IF c.op = 'create' THEN
            results[i] := pawl.create_run(writer, c, payloads[i], bodies[i]);
        ELSIF c.op = 'note' THEN
            results[i] := pawl.swap_note(c);
        ELSE
            results[i] := pawl.change_run(writer, c, payloads[i]);
        END IF;
        IF results[i] >= 0 AND c.op IN ('create', 'append') THEN
            changed := changed || c.run;
        END IF;
    END LOOP;
    UPDATE pawl.writers SET expires = clock_timestamp() + lease, batch = number, outcomes = results WHERE id = writer;
    PERFORM pg_notify('pawl', encode(id, 'hex')) FROM unnest(changed) id;
    RETURN results;
END $$;
-- +goose StatementEnd

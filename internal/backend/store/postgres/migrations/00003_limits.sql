-- This replaces most functions of 00002_commit.sql. There are three more outcomes: -8 over
-- a limit, -9 restored, and -10 pruned.

-- +goose Up

-- The runner sees this note, and upgrades the once keys of the runs that are here already.
INSERT INTO pawl.notes SELECT 'first-keys', '', '{}' FROM pawl.runs LIMIT 1;

CREATE INDEX runs_by_source ON pawl.runs (source) WHERE source IS NOT NULL;
ALTER TABLE pawl.runs ADD cost bytea NOT NULL DEFAULT '';
ALTER TABLE pawl.runs ADD labels bytea NOT NULL DEFAULT '', ADD why bytea NOT NULL DEFAULT '';
ALTER TABLE pawl.runs ALTER labels SET STATISTICS 0, ALTER why SET STATISTICS 0;
ALTER TYPE pawl.change ADD ATTRIBUTE cost bytea, ADD ATTRIBUTE labels bytea, ADD ATTRIBUTE why bytea, ADD ATTRIBUTE terms bigint[];
CREATE INDEX runs_by_start ON pawl.runs (started, key);
CREATE INDEX runs_by_end_state ON pawl.runs (state, key) WHERE status IN ('succeeded', 'failed', 'cancelled');
CREATE INDEX runs_by_urgency ON pawl.runs (wake, key) WHERE asks AND NOT trial;

-- The words by which each run is found. The runner sees the note, and adds those of the runs that are here already.
CREATE TABLE pawl.terms (
    term bigint NOT NULL,
    run  bigint NOT NULL,
    PRIMARY KEY (term, run)
);
CREATE INDEX terms_by_run ON pawl.terms (run);
ALTER TABLE pawl.terms ALTER term SET STATISTICS 0;
INSERT INTO pawl.notes SELECT 'unindexed', '', '{}' FROM pawl.runs LIMIT 1;

CREATE TABLE pawl.pruned (id bytea PRIMARY KEY);

-- A once key names its run by id, so that it needs no row in runs. One that no run took has NULL.
ALTER TABLE pawl.claims RENAME run TO run_key;
ALTER TABLE pawl.claims ADD run bytea;
UPDATE pawl.claims SET run = runs.id FROM pawl.runs WHERE runs.key = run_key;
ALTER TABLE pawl.claims DROP run_key;

-- Each key has two running totals: of what was reserved up to and at each time, and of how
-- much of that was given back. So the total of any window is four lookups.
CREATE TABLE pawl.reservations (
    key        bytea NOT NULL,
    given_back boolean NOT NULL,
    at         bigint NOT NULL, -- milliseconds since 1970
    total      numeric NOT NULL,
    PRIMARY KEY (key, given_back, at)
);

-- One row. place and written say where and by which transaction the row was last written.
-- A dump that is loaded again changes those, and replication and vacuums do not.
CREATE TABLE pawl.history (
    generation bigint NOT NULL,
    place      text NOT NULL,
    written    xid -- NULL once check_restored has found a restore
);

-- At most one row, with the time since which the database is known to have taken writes.
-- PostgreSQL empties an unlogged table after a crash, and when a standby is promoted.
CREATE UNLOGGED TABLE pawl.writable (
    only_row boolean PRIMARY KEY DEFAULT true,
    since    timestamptz NOT NULL DEFAULT clock_timestamp()
);
INSERT INTO pawl.writable DEFAULT VALUES;

-- Images and PDFs, each once. They lie in parts, so that none is ever in memory whole.
CREATE TABLE pawl.files (
    digest     bytea PRIMARY KEY,
    media_type bytea NOT NULL,
    size       bigint NOT NULL
);
CREATE TABLE pawl.file_parts (
    digest bytea NOT NULL REFERENCES pawl.files ON DELETE CASCADE,
    number integer NOT NULL,
    bytes  bytea NOT NULL,
    PRIMARY KEY (digest, number)
);
ALTER TABLE pawl.file_parts ALTER bytes SET STORAGE EXTERNAL; -- They are compressed already.

-- Who keeps each file: a run, by its id, or else an uploader. The other is empty.
CREATE TABLE pawl.file_holds (
    run      bytea NOT NULL,
    uploader bytea NOT NULL,
    digest   bytea NOT NULL REFERENCES pawl.files ON DELETE CASCADE,
    lapses   bigint, -- milliseconds since 1970, or NULL once the run is known to exist
    PRIMARY KEY (run, uploader, digest)
);
CREATE INDEX file_holds_by_digest ON pawl.file_holds (digest);
CREATE INDEX file_holds_by_lapse ON pawl.file_holds (lapses) WHERE lapses IS NOT NULL;

CREATE TYPE pawl.ceiling AS (keys bytea[], since bigint, most numeric);
CREATE TYPE pawl.reservation AS (key bytea, give_back boolean, at bigint, amount numeric);
ALTER TYPE pawl.change ADD ATTRIBUTE notes pawl.notes[], ADD ATTRIBUTE unchanged pawl.notes[],
    ADD ATTRIBUTE ceilings pawl.ceiling[], ADD ATTRIBUTE reservations pawl.reservation[];
DROP FUNCTION pawl.put_note, pawl.claimed, pawl.commit_group;

-- +goose StatementBegin
-- Each account gets the rights on the new tables that it has on the once keys.
DO $$
DECLARE
    given record;
BEGIN
    FOR given IN SELECT acl.* FROM pg_class, aclexplode(relacl) acl WHERE oid = 'pawl.claims'::regclass LOOP
        EXECUTE format('GRANT %s ON pawl.reservations, pawl.history, pawl.writable, pawl.files, pawl.file_parts, pawl.file_holds, pawl.terms, pawl.pruned TO %s',
            given.privilege_type, CASE WHEN given.grantee = 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END);
    END LOOP;
END $$;

-- place tells this copy of the tables from one that was loaded from a dump.
CREATE FUNCTION pawl.place() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT oid FROM pg_database WHERE datname = current_database()) || '/' || 'pawl.history'::regclass::oid;
END $$;

INSERT INTO pawl.history VALUES (0, pawl.place(), pg_current_xact_id()::xid);

-- check_restored says whether the store was put back from a copy. If the tables have changed
-- place, or lack what the caller's mark names, it stores that, so that every host stops.
CREATE FUNCTION pawl.check_restored(mark_generation bigint, mark_run bytea, mark_seq bigint, mark_hash bytea)
    RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    h record;
BEGIN
    SELECT generation, xmin = written AS intact, place <> pawl.place() OR mark_generation > generation
        OR mark_generation = generation AND mark_hash IS NOT NULL AND mark_hash IS DISTINCT FROM
            (SELECT hash FROM pawl.records WHERE run = (SELECT key FROM pawl.runs WHERE id = mark_run) AND seq = mark_seq) AS suspect
    INTO STRICT h FROM pawl.history;
    -- A standby may only be late.
    IF h.intact AND h.suspect AND NOT pg_is_in_recovery() THEN
        UPDATE pawl.history SET written = NULL WHERE generation = h.generation;
        RETURN FOUND;
    END IF;
    RETURN h.intact IS NOT TRUE;
END $$;

-- holds_leases says whether a writer's leases are still good. Nobody could renew while the
-- database took no writes, so each gets a whole term after a restart or a failover.
CREATE FUNCTION pawl.holds_leases(writer text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pawl.writable DEFAULT VALUES ON CONFLICT DO NOTHING;
    RETURN EXISTS (SELECT FROM pawl.writers w, pawl.writable WHERE w.id = writer
        AND greatest(w.expires, greatest(since, pg_postmaster_start_time()) + w.term) > clock_timestamp());
END $$;

-- key_taken says whether a once key that c takes is held, or is listed twice. The group
-- holds their locks, so the answer stands until it commits.
CREATE FUNCTION pawl.key_taken(c pawl.change) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN cardinality(c.claim) > (SELECT count(DISTINCT taken) FROM unnest(c.claim) taken) OR EXISTS (
        SELECT FROM pawl.claims held WHERE held.claim = ANY (c.claim)
            AND (held.run = c.run AND held.claim = ANY (c.unclaim)) IS NOT TRUE);
END $$;

CREATE FUNCTION pawl.add_keys(c pawl.change) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    added bigint;
BEGIN
    INSERT INTO pawl.claims (claim) SELECT unnest(c.claim) ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    RETURN added;
END $$;

CREATE FUNCTION pawl.reserved(of_key bytea, since bigint) RETURNS numeric LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT total FROM pawl.reservations WHERE key = of_key AND NOT given_back ORDER BY at DESC LIMIT 1), 0)
        - coalesce((SELECT total FROM pawl.reservations WHERE key = of_key AND NOT given_back AND at < since ORDER BY at DESC LIMIT 1), 0)
        - coalesce((SELECT total FROM pawl.reservations WHERE key = of_key AND given_back ORDER BY at DESC LIMIT 1), 0)
        + coalesce((SELECT total FROM pawl.reservations WHERE key = of_key AND given_back AND at < since ORDER BY at DESC LIMIT 1), 0);
END $$;

-- reserve makes a change's reservations, unless a total is above its ceiling. The group holds the keys' locks.
CREATE FUNCTION pawl.reserve(c pawl.change) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    ceiling pawl.ceiling;
    r pawl.reservation;
    most numeric;
    -- These are of the latest row of of_key, which is usually checked and then added to.
    of_key bytea;
    latest_at bigint;
    latest_total numeric;
    before_window numeric;
BEGIN
    -- Loops need no query plan, where unnest would.
    FOREACH ceiling IN ARRAY coalesce(c.ceilings, '{}') LOOP
        -- What was given back matters only if there is no room without it.
        most := ceiling.most;
        FOREACH of_key IN ARRAY ceiling.keys LOOP
            SELECT at, total, (SELECT total FROM pawl.reservations WHERE key = of_key AND NOT given_back AND at < ceiling.since ORDER BY at DESC LIMIT 1)
            INTO latest_at, latest_total, before_window FROM pawl.reservations WHERE key = of_key AND NOT given_back ORDER BY at DESC LIMIT 1;
            most := most - coalesce(latest_total, 0) + coalesce(before_window, 0);
        END LOOP;
        IF most < 0 THEN
            IF ceiling.most < (SELECT sum(pawl.reserved(each_key, ceiling.since)) FROM unnest(ceiling.keys) each_key) THEN
                RETURN false;
            END IF;
        END IF;
    END LOOP;
    FOREACH r IN ARRAY c.reservations LOOP
        IF r.give_back OR r.key IS DISTINCT FROM of_key THEN
            SELECT at, total INTO latest_at, latest_total FROM pawl.reservations WHERE key = r.key AND given_back = r.give_back ORDER BY at DESC LIMIT 1;
        END IF;
        of_key := NULL;
        IF latest_at >= r.at THEN
            UPDATE pawl.reservations SET total = total + r.amount WHERE key = r.key AND given_back = r.give_back AND at >= r.at;
            CONTINUE WHEN latest_at = r.at;
            SELECT at, total INTO latest_at, latest_total FROM pawl.reservations
            WHERE key = r.key AND given_back = r.give_back AND at <= r.at ORDER BY at DESC LIMIT 1;
            CONTINUE WHEN latest_at = r.at;
        END IF;
        INSERT INTO pawl.reservations VALUES (r.key, r.give_back, r.at, coalesce(latest_total, 0) + r.amount);
    END LOOP;
    RETURN true;
END $$;

-- note_changed says whether a note on which c relies has another value.
CREATE FUNCTION pawl.note_changed(c pawl.change) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    seen pawl.notes;
BEGIN
    FOREACH seen IN ARRAY c.unchanged LOOP
        IF seen.value IS DISTINCT FROM (SELECT value FROM pawl.notes WHERE shelf = seen.shelf AND key = seen.key) THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END $$;

CREATE OR REPLACE FUNCTION pawl.put_record(c pawl.change, run_key bigint, payload bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    n pawl.notes;
BEGIN
    IF c.unclaim IS NOT NULL THEN
        DELETE FROM pawl.claims WHERE claim = ANY (c.unclaim) AND run = c.run;
    END IF;
    IF c.claim IS NOT NULL THEN
        INSERT INTO pawl.claims (claim, run) SELECT unnest(c.claim), c.run;
    END IF;
    INSERT INTO pawl.records VALUES (run_key, c.seq, c.kinds, c.digest, c.hash, c.salt, payload);
    IF c.seal IS NOT NULL THEN
        INSERT INTO pawl.seals (run, seal) VALUES (run_key, c.seal) ON CONFLICT (run) DO UPDATE SET seal = excluded.seal;
    END IF;
    IF c.terms IS NOT NULL THEN
        IF c.seq > 0 THEN
            DELETE FROM pawl.terms WHERE run = run_key AND term <> ALL (c.terms);
        END IF;
        INSERT INTO pawl.terms SELECT unnest(c.terms), run_key ON CONFLICT DO NOTHING;
    END IF;
    FOREACH n IN ARRAY coalesce(c.notes, '{}') LOOP
        IF n.value IS NULL THEN
            DELETE FROM pawl.notes WHERE shelf = n.shelf AND key = n.key;
        ELSE
            INSERT INTO pawl.notes VALUES (n.*) ON CONFLICT (shelf, key) DO UPDATE SET value = excluded.value;
        END IF;
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION pawl.create_run(writer text, c pawl.change, payload bytea, body bytea) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    run_key bigint;
BEGIN
    IF EXISTS (SELECT FROM pawl.runs WHERE id = c.run) THEN
        RETURN -6;
    ELSIF EXISTS (SELECT FROM pawl.pruned WHERE id = c.run) THEN -- This comes second, as a run may be pruned meanwhile.
        RETURN -10;
    END IF;
    -- The lock makes an erasure either wait for this run and find it, or come first.
    IF coalesce(c.parent, c.source) IS NOT NULL AND
        (SELECT bool_or(erased) FROM (SELECT erased FROM pawl.runs WHERE id IN (c.parent, c.source) FOR SHARE) above) THEN
        RETURN -2;
    END IF;
    IF c.unchanged IS NOT NULL AND pawl.note_changed(c) THEN
        RETURN -4;
    ELSIF c.claim IS NOT NULL AND pawl.key_taken(c) THEN
        RETURN -5;
    END IF;
    INSERT INTO pawl.runs (id, machine, definition, subject, parent, source, starter, trial, scripted, started,
        status, state, cause, updated, wake, asks, cost, labels, why, epoch, owner)
    VALUES (c.run, c.machine, c.definition, c.subject, c.parent, c.source, c.starter, c.trial, c.scripted, c.started,
        c.status, c.state, c.cause, c.updated, c.wake, c.asks, c.cost, c.labels, c.why, c.epoch, CASE WHEN c.epoch > 0 THEN writer END)
    ON CONFLICT (id) DO NOTHING RETURNING key INTO run_key;
    IF NOT FOUND THEN
        RETURN -6;
    ELSIF c.reservations IS NOT NULL AND NOT pawl.reserve(c) THEN
        DELETE FROM pawl.runs WHERE key = run_key;
        RETURN -8;
    END IF;
    IF body IS NOT NULL THEN
        INSERT INTO pawl.definitions VALUES (c.definition, body) ON CONFLICT DO NOTHING;
    END IF;
    PERFORM pawl.put_record(c, run_key, payload);
    RETURN c.epoch;
END $$;

-- change_run does append, renew, acquire and release. A lease is lost only when it is
-- released or taken over: one that has merely expired is good again with its next use.
CREATE OR REPLACE FUNCTION pawl.change_run(writer text, c pawl.change, payload bytea) RETURNS bigint LANGUAGE plpgsql AS $$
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
        IF r.owner IS NOT NULL AND pawl.holds_leases(r.owner) THEN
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
        ELSIF c.unchanged IS NOT NULL AND pawl.note_changed(c) THEN
            RETURN -4;
        ELSIF c.claim IS NOT NULL AND pawl.key_taken(c) THEN
            RETURN -5;
        ELSIF c.reservations IS NOT NULL AND NOT pawl.reserve(c) THEN
            RETURN -8;
        END IF;
        PERFORM pawl.put_record(c, r.key, payload);
    END IF;
    IF c.status IS NOT NULL THEN
        UPDATE pawl.runs SET status = c.status, state = c.state, cause = c.cause, updated = c.updated, wake = c.wake, asks = c.asks, cost = c.cost,
            labels = c.labels, why = c.why, owner = holder
        WHERE key = r.key;
    ELSIF holder IS DISTINCT FROM r.owner THEN
        UPDATE pawl.runs SET owner = holder WHERE key = r.key;
    END IF;
    RETURN 0;
END $$;

-- commit_changes has a new name so that a process of an earlier release, which would misread
-- its answer, commits nothing. It gives each change's outcome, and then the store's generation.
-- It also renews the writer's leases. Sent again, as after a lost answer, it waits for the first
-- try and gives that one's outcomes.
CREATE FUNCTION pawl.commit_changes(writer text, lease interval, number bigint, secret_hash bytea, key_locks int[],
    changes json, payloads bytea[], bodies bytea[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    w record;
    h record;
    c pawl.change;
    stripe int;
    i int := 0;
    results bigint[] := '{}';
    changed bytea[] := '{}';
BEGIN
    SELECT batch, outcomes INTO w FROM pawl.writers WHERE id = writer FOR UPDATE;
    IF NOT FOUND THEN
        INSERT INTO pawl.writers VALUES (writer, clock_timestamp() + lease, lease, 0) ON CONFLICT DO NOTHING;
        SELECT batch, outcomes INTO w FROM pawl.writers WHERE id = writer FOR UPDATE;
    END IF;
    -- The answer must mean that the commit is on disk, even a first try's.
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    IF w.batch >= number THEN
        RETURN CASE WHEN w.batch = number THEN w.outcomes END;
    END IF;
    SELECT generation, (history.xmin = written) IS NOT TRUE AS restored, sha256(value) AS secret_hash
    INTO STRICT h FROM pawl.history, pawl.settings WHERE name = 'claim_key';
    IF secret_hash <> h.secret_hash THEN
        RAISE 'another store has been copied into it since this process opened it; start the process again';
    END IF;
    FOREACH stripe IN ARRAY coalesce(key_locks, '{}') LOOP
        PERFORM pg_advisory_xact_lock(x'7061776c'::int, stripe);
    END LOOP;
    FOR c IN SELECT * FROM json_populate_recordset(NULL::pawl.change, changes) LOOP
        i := i + 1;
        IF h.restored AND (c.op IN ('create', 'acquire', 'renew') OR c.op = 'append' AND c.epoch <> 0) THEN
            results[i] := -9;
        ELSIF c.op = 'keys' THEN
            results[i] := pawl.add_keys(c);
        ELSIF c.op = 'create' THEN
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
    results := results || h.generation;
    UPDATE pawl.writers SET expires = clock_timestamp() + lease, batch = number, outcomes = results WHERE id = writer;
    PERFORM pg_notify('pawl', encode(id, 'hex')) FROM unnest(changed) id;
    RETURN results;
END $$;
-- +goose StatementEnd

-- +goose Up
ALTER TYPE pawl.change ADD ATTRIBUTE notes pawl.notes[];
DROP FUNCTION pawl.put_note;

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION pawl.put_record(c pawl.change, run_key bigint, payload bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    n pawl.notes;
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
    FOREACH n IN ARRAY coalesce(c.notes, '{}') LOOP
        IF n.value IS NULL THEN
            DELETE FROM pawl.notes WHERE shelf = n.shelf AND key = n.key;
        ELSE
            INSERT INTO pawl.notes VALUES (n.*) ON CONFLICT (shelf, key) DO UPDATE SET value = excluded.value;
        END IF;
    END LOOP;
END $$;
-- +goose StatementEnd

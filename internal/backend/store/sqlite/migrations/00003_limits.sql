-- +goose Up

-- The runner sees this note, and upgrades the once keys of the runs that are here already.
INSERT INTO notes SELECT 'first-keys', '', CAST('{}' AS BLOB) FROM runs LIMIT 1;

CREATE INDEX runs_by_source ON runs (source) WHERE source IS NOT NULL;
ALTER TABLE runs ADD cost TEXT NOT NULL DEFAULT '';

-- A once key names its run by id, so that it needs no row in runs. One that no run took has NULL.
CREATE TABLE claims_by_id (
    claim BLOB PRIMARY KEY,
    run   TEXT
) WITHOUT ROWID;
INSERT INTO claims_by_id SELECT claim, (SELECT id FROM runs WHERE key = claims.run) FROM claims;
DROP TABLE claims;
ALTER TABLE claims_by_id RENAME TO claims;

-- Each key has two running totals: of what was reserved up to and at each time, and of how
-- much of that was given back. So the total of any window is four lookups.
CREATE TABLE reservations (
    key        BLOB NOT NULL,
    given_back INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    total      TEXT NOT NULL, -- a decimal
    PRIMARY KEY (key, given_back, at)
) WITHOUT ROWID;

-- One row, about copies of the store: see guard.go.
CREATE TABLE history (
    generation INTEGER NOT NULL,
    marked     INTEGER NOT NULL, -- its mark file has been made
    restored   INTEGER NOT NULL, -- it was put back from a copy, and nobody has accepted that
    moved_to   TEXT NOT NULL,    -- where its runs were copied, or ''
    arrived    INTEGER NOT NULL  -- that copy is known to have been committed
);
INSERT INTO history VALUES (0, 0, 0, '', 0);

-- Images and PDFs, each once. They lie in parts, so that none is ever in memory whole.
CREATE TABLE files (
    digest     BLOB PRIMARY KEY,
    media_type TEXT NOT NULL,
    size       INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE file_parts (
    digest BLOB NOT NULL,
    number INTEGER NOT NULL,
    bytes  BLOB NOT NULL,
    PRIMARY KEY (digest, number)
);

-- Who keeps each file: a run, by its id, or else an uploader. The other is ''.
CREATE TABLE file_holds (
    run      TEXT NOT NULL,
    uploader TEXT NOT NULL,
    digest   BLOB NOT NULL,
    lapses   INTEGER, -- NULL once the run is known to exist
    PRIMARY KEY (run, uploader, digest)
) WITHOUT ROWID;
CREATE INDEX file_holds_by_digest ON file_holds (digest);
CREATE INDEX file_holds_by_lapse ON file_holds (lapses) WHERE lapses IS NOT NULL;

ALTER TABLE runs ADD labels TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD why TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_by_start ON runs (started);
CREATE INDEX runs_by_end_state ON runs (state) WHERE status IN ('succeeded', 'failed', 'cancelled');
CREATE INDEX runs_by_urgency ON runs (ifnull(wake, 9e18)) WHERE asks = 1 AND trial = 0;

-- The words by which each run is found. The runner sees the note, and adds those of the runs that are here already.
CREATE TABLE terms (
    term INTEGER NOT NULL,
    run  INTEGER NOT NULL,
    PRIMARY KEY (term, run)
) WITHOUT ROWID;
CREATE INDEX terms_by_run ON terms (run);
INSERT INTO notes SELECT 'unindexed', '', CAST('{}' AS BLOB) FROM runs LIMIT 1;

CREATE TABLE pruned (id TEXT PRIMARY KEY) WITHOUT ROWID;

-- Times are milliseconds since 1970, or NULL for none. Other tables name a run
-- or a definition by its integer key.

-- +goose Up
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
);

CREATE TABLE definitions (
    key  INTEGER PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    body BLOB NOT NULL
);

CREATE TABLE runs (
    key        INTEGER PRIMARY KEY, -- in order of creation
    id         TEXT NOT NULL UNIQUE,
    machine    TEXT NOT NULL,
    definition INTEGER NOT NULL REFERENCES definitions,
    subject    TEXT,
    parent     TEXT,                -- a child's, by id
    source     TEXT,                -- a fork's, by id
    starter    TEXT,                -- who started it, if a server checked that
    erased     INTEGER NOT NULL DEFAULT 0,
    trial      INTEGER NOT NULL,
    scripted   INTEGER NOT NULL,
    started    INTEGER,
    status     TEXT NOT NULL,
    state      TEXT NOT NULL,
    cause      TEXT NOT NULL,
    updated    INTEGER,
    wake       INTEGER,
    asks       INTEGER NOT NULL,    -- it has a call that needs a person
    epoch      INTEGER NOT NULL,    -- of the latest lease
    owner      TEXT                 -- who took that lease; NULL once it is released
);

-- An index ends in the run's key, so each of these gives its matches in order of
-- creation, and none can stand in for another.
CREATE INDEX runs_by_machine ON runs (machine);
CREATE INDEX runs_by_status ON runs (status);
CREATE INDEX runs_by_machine_status ON runs (machine, status);
CREATE INDEX runs_by_subject ON runs (subject) WHERE subject IS NOT NULL;
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_starter ON runs (starter) WHERE starter IS NOT NULL;
CREATE INDEX runs_that_ask ON runs (asks) WHERE asks = 1;
CREATE INDEX runs_by_wake ON runs (wake) WHERE wake IS NOT NULL;

-- Rows lie in order of arrival, which fills each page and lets the commits of
-- many runs share a few of them. kinds and payload are packed: see pack.go.
CREATE TABLE records (
    run     INTEGER NOT NULL REFERENCES runs,
    seq     INTEGER NOT NULL,
    kinds   TEXT NOT NULL, -- separated by spaces
    digest  BLOB NOT NULL,
    hash    BLOB NOT NULL,
    salt    BLOB,          -- the chain holds without salt and payload
    payload BLOB,
    UNIQUE (run, seq)
);

-- The signed statements that close a run, as JSON.
CREATE TABLE seals (
    run     INTEGER PRIMARY KEY REFERENCES runs,
    seal    BLOB,
    erasure BLOB
);

CREATE TABLE claims (
    claim BLOB PRIMARY KEY,
    run   INTEGER NOT NULL REFERENCES runs
);

CREATE TABLE notes (
    shelf TEXT NOT NULL,
    key   TEXT NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (shelf, key)
);

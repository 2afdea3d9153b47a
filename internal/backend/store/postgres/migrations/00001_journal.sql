-- Text is bytea, which keeps NUL and every digit. Read it with encode(id, 'escape').

-- +goose Up
CREATE TABLE pawl.settings (
    name  text PRIMARY KEY,
    value bytea NOT NULL
);

CREATE TABLE pawl.definitions (
    hash bytea PRIMARY KEY,
    body bytea NOT NULL
);

-- A row for each open store that has written. Its leases hold until it expires.
CREATE TABLE pawl.writers (
    id       text PRIMARY KEY,
    expires  timestamptz NOT NULL,
    term     interval NOT NULL,
    batch    bigint NOT NULL, -- the latest that it has committed,
    outcomes bigint[]         -- and what became of each change in that
) WITH (fillfactor = 10);

CREATE TABLE pawl.runs (
    key        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, -- in order of creation
    id         bytea NOT NULL UNIQUE,
    machine    bytea NOT NULL,
    definition bytea NOT NULL,
    subject    bytea,
    parent     bytea, -- a child's, by id
    source     bytea, -- a fork's, by id
    starter    bytea, -- who started it, if a server checked that
    erased     boolean NOT NULL DEFAULT false,
    trial      boolean NOT NULL,
    scripted   boolean NOT NULL,
    started    timestamptz,
    status     bytea NOT NULL,
    state      bytea NOT NULL,
    cause      bytea NOT NULL,
    updated    timestamptz,
    wake       timestamptz,
    asks       boolean NOT NULL, -- it has a call that needs a person
    epoch      bigint NOT NULL,  -- of the latest lease
    owner      text              -- the writer that took that lease; NULL once it is released
) WITH (fillfactor = 90);

CREATE INDEX runs_by_machine ON pawl.runs (machine, key);
CREATE INDEX runs_by_status ON pawl.runs (status, key);
CREATE INDEX runs_by_machine_status ON pawl.runs (machine, status, key);
-- A subject may be too long for an index.
CREATE INDEX runs_by_subject ON pawl.runs (sha256(subject), key) WHERE subject IS NOT NULL;
CREATE INDEX runs_by_parent ON pawl.runs (parent, key) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_starter ON pawl.runs (starter, key) WHERE starter IS NOT NULL;
CREATE INDEX runs_that_ask ON pawl.runs (key) WHERE asks;
CREATE INDEX runs_by_wake ON pawl.runs (wake) WHERE wake IS NOT NULL;

CREATE TABLE pawl.records (
    run     bigint NOT NULL,
    seq     bigint NOT NULL,
    kinds   text NOT NULL, -- separated by spaces
    digest  bytea NOT NULL,
    hash    bytea NOT NULL,
    salt    bytea,         -- the chain holds without salt and payload
    payload bytea,
    PRIMARY KEY (run, seq)
);

-- The planner's statistics would keep samples, where no erasure reaches.
ALTER TABLE pawl.records ALTER payload SET STATISTICS 0, ALTER salt SET STATISTICS 0;
ALTER TABLE pawl.runs ALTER subject SET STATISTICS 0;
ALTER INDEX pawl.runs_by_subject ALTER 1 SET STATISTICS 0;

-- The signed statements that close a run, as JSON.
CREATE TABLE pawl.seals (
    run     bigint PRIMARY KEY,
    seal    bytea,
    erasure bytea
);

CREATE TABLE pawl.claims (
    claim bytea PRIMARY KEY,
    run   bigint NOT NULL
);

CREATE TABLE pawl.notes (
    shelf bytea NOT NULL,
    key   bytea NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (shelf, key)
);

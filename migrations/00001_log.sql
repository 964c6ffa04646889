-- +goose Up

-- The log. A key is (tasks.n << 32) | revision, so each task is one range of a table.

CREATE TABLE tasks (
    n       INTEGER PRIMARY KEY,
    id      TEXT UNIQUE,      -- NULL while staged, and on a tombstone whose task was imported again
    account TEXT NOT NULL,
    status  INTEGER NOT NULL, -- 0 live, 1 staged by a fork or import, 2 being scrubbed, 3 tombstone
    damage  TEXT
) STRICT;
CREATE INDEX tasks_unfinished ON tasks (status) WHERE status IN (1, 2);
CREATE INDEX tasks_damaged ON tasks (n) WHERE damage IS NOT NULL;

-- A row is one event, with JSON data, or a stretch of deltas with consecutive receipts.
CREATE TABLE events (
    key     INTEGER PRIMARY KEY, -- with the row's last revision
    count   INTEGER NOT NULL,
    receipt BLOB NOT NULL,       -- of the first event
    time    INTEGER NOT NULL,    -- of the first event, in Unix milliseconds
    kind    TEXT NOT NULL,
    data    BLOB NOT NULL,
    output  TEXT                 -- the payload that holds a tool's long output
);

-- The receipts that clients minted. They outlive their task.
CREATE TABLE receipts (
    id       BLOB NOT NULL,
    task     INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    PRIMARY KEY (id, task)
) STRICT, WITHOUT ROWID;

CREATE TABLE payloads (
    hash TEXT PRIMARY KEY,
    data BLOB NOT NULL -- Snappy
) STRICT;

CREATE TABLE payload_uses (
    task INTEGER NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (task, hash)
) STRICT, WITHOUT ROWID;
CREATE INDEX payload_uses_by_hash ON payload_uses (hash);

-- The projections. All of them can be rebuilt from the tables above.

CREATE TABLE summaries (
    task    INTEGER PRIMARY KEY,
    version INTEGER NOT NULL,           -- of the fold that made this task's projections
    pending INTEGER NOT NULL,           -- a run is open, or packing and indexing are behind
    packed  INTEGER NOT NULL DEFAULT 0, -- the revision up to which deltas are packed
    indexed INTEGER NOT NULL DEFAULT 0, -- the revision up to which rows are in search
    account TEXT NOT NULL,
    listed  INTEGER NOT NULL,           -- it has a message
    waiting INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    project TEXT NOT NULL,
    parent  TEXT,
    sum     INTEGER NOT NULL,           -- CRC-32 of data, begun from task
    data    BLOB NOT NULL               -- JSON
);
CREATE INDEX summaries_by_time ON summaries (account, listed, waiting, updated);
CREATE INDEX summaries_by_parent ON summaries (parent, account, listed, waiting, updated) WHERE parent IS NOT NULL;
CREATE INDEX summaries_pending ON summaries (pending) WHERE pending;

-- A task's state at some revision. Folding the events after it gives the present.
CREATE TABLE states (
    task INTEGER PRIMARY KEY,
    data BLOB NOT NULL -- Snappy of JSON
);

-- Settled timeline rows.
CREATE TABLE timeline (
    key  INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    data BLOB NOT NULL -- Snappy of JSON
);

-- Its rowid is timeline.key. The words are folded before they get here.
CREATE VIRTUAL TABLE search USING fts5 (words, content = '', contentless_delete = 1, tokenize = 'ascii');
-- A deletion ends by merging the whole index, so merging along the way would be wasted.
INSERT INTO search (search, rank) VALUES ('deletemerge', 0);

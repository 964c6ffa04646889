-- +goose Up

-- If a damaged page stops this migration, the old search index is removed, the name events_by_path
-- may be taken, and it is run again. So it must allow for both.

-- tasks.status gains 4: its rows are to be erased, but held no text that must leave the files.
DROP INDEX tasks_unfinished;
CREATE INDEX tasks_unfinished ON tasks (status) WHERE status IN (1, 2, 4);

-- The search index is split by ranges of tasks, so that a deletion rewrites only one part of it.
-- Each row stands for an FTS5 table named search_FIRST, which is created with the row.
DROP TABLE IF EXISTS search;
CREATE TABLE search_shards (
    first INTEGER PRIMARY KEY, -- it covers the tasks from this number up to the next shard's first
    last  INTEGER NOT NULL,    -- the highest task number that it has indexed
    size  INTEGER NOT NULL     -- the bytes of text that it has indexed
) STRICT;

-- summaries.pending gains 2: the task has no open work, but upkeep is behind.
UPDATE summaries SET indexed = 0, pending = iif(pending, 1, 2);

-- Finds every change to a file. An event whose data is damaged must still be deletable.
CREATE INDEX IF NOT EXISTS events_by_path ON events (iif(json_valid(data), data ->> 'path', NULL)) WHERE kind = 'file.changed';

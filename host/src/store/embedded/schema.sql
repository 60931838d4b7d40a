-- One spider's store. Times are milliseconds since the Unix epoch, and a rank is a negated priority.

-- Tasks that are due, in the order in which each lane lends them. Leases are kept in the host's memory: only one
-- host can hold the store, so whatever it had leased is free the moment that it dies.
CREATE TABLE queue (
    lane TEXT NOT NULL,
    rank INTEGER NOT NULL,
    id INTEGER NOT NULL,
    fingerprint BLOB,
    task TEXT NOT NULL,
    PRIMARY KEY (lane, rank, id)
) WITHOUT ROWID;

-- Tasks that aren't due yet, and those that another process adds. The host moves them to the queue.
CREATE TABLE waiting (
    due INTEGER NOT NULL,
    id INTEGER NOT NULL,
    lane TEXT NOT NULL,
    rank INTEGER NOT NULL,
    fingerprint BLOB,
    task TEXT NOT NULL,
    PRIMARY KEY (due, id)
) WITHOUT ROWID;

-- Pushed requests, until a run takes them up.
CREATE TABLE inbox (id INTEGER PRIMARY KEY, lane TEXT NOT NULL, rank INTEGER NOT NULL, fingerprint BLOB, task TEXT NOT NULL);

-- The seen set is both of these. A row of the log holds any number of 16-byte fingerprints.
CREATE TABLE seen (fingerprint BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE seen_log (id INTEGER PRIMARY KEY AUTOINCREMENT, fingerprints BLOB NOT NULL);

-- `item` and `bytes` are running totals, and so an item's position.
CREATE TABLE outbox (
    item INTEGER PRIMARY KEY,
    bytes INTEGER NOT NULL,
    head TEXT NOT NULL,
    json TEXT NOT NULL
);

-- `removed_at` is the last item that was emitted while the output was still in the config.
CREATE TABLE outputs (
    name TEXT PRIMARY KEY,
    item INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    mark TEXT,
    removed_at INTEGER,
    error TEXT
);

CREATE TABLE failures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL,
    at INTEGER NOT NULL,
    reason TEXT NOT NULL,
    message TEXT NOT NULL,
    lane TEXT NOT NULL,
    rank INTEGER NOT NULL,
    fingerprint BLOB UNIQUE,
    task TEXT NOT NULL
);

CREATE TABLE notes (
    session TEXT NOT NULL,
    key TEXT NOT NULL,
    ordinal INTEGER NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (session, key)
) WITHOUT ROWID;

-- A hash of the content that each item's key last had, for spiders that emit only changes.
CREATE TABLE contents (key BLOB PRIMARY KEY, hash INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- A run is `seeded` if it began with the spider's `start`, and has not been opened again since it ended.
CREATE TABLE runs (id INTEGER PRIMARY KEY, started INTEGER NOT NULL, seeded INTEGER NOT NULL, ended INTEGER, cut TEXT);

-- One row: what a schedule goes by, and the operator's switches.
CREATE TABLE control (
    since INTEGER NOT NULL,
    seeded_end INTEGER,
    paused INTEGER NOT NULL,
    start_asked INTEGER NOT NULL,
    session_resets INTEGER NOT NULL
);
INSERT INTO control VALUES (CAST(unixepoch('subsec') * 1000 AS INTEGER), NULL, 0, 0, 0);

CREATE TABLE counts (
    run INTEGER NOT NULL,
    name TEXT NOT NULL,
    detail TEXT NOT NULL,
    amount INTEGER NOT NULL,
    PRIMARY KEY (run, name, detail)
) WITHOUT ROWID;

-- One row. `tasks`, `requests` and `task_bytes` cover both `queue` and `waiting`, and `clearings` counts how
-- often those were emptied, which voids all leases.
CREATE TABLE totals (
    run INTEGER NOT NULL,
    last_task INTEGER NOT NULL,
    tasks INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    task_bytes INTEGER NOT NULL,
    items INTEGER NOT NULL,
    item_bytes INTEGER NOT NULL,
    state_bytes INTEGER NOT NULL,
    clearings INTEGER NOT NULL
);
INSERT INTO totals VALUES (0, 0, 0, 0, 0, 0, 0, 0, 0);

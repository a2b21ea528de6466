-- Times are milliseconds since the Unix epoch. Statuses, causes and kinds are their stored codes.
-- Where an endpoint or a cause is part of a key, 0 stands for none.

CREATE TABLE meta (
    config_version INTEGER NOT NULL,
    -- The last seq given out when events were last deleted, so that none is used twice.
    last_seq INTEGER NOT NULL,
    -- An event's seq lies between accepted_at << 20 and that plus this, so times need no index.
    seq_lead INTEGER NOT NULL,
    -- Keys the hashes in event_ids and postings, so that nobody can choose ids that collide.
    salt BLOB NOT NULL
);
INSERT INTO meta VALUES (0, 0, 0, randomblob(16));

CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    accepted_at INTEGER NOT NULL,
    delivery_count INTEGER NOT NULL,
    partner TEXT NOT NULL,
    event_id TEXT NOT NULL,
    event_type TEXT NOT NULL,
    ordering_key TEXT,
    traceparent TEXT,
    fingerprint BLOB NOT NULL,
    -- NULL once erased. Last, so that reading the other columns never walks through it.
    body BLOB
);
CREATE INDEX events_unrouted ON events (seq) WHERE delivery_count = 0;

CREATE TABLE deliveries (
    event INTEGER NOT NULL,
    endpoint INTEGER NOT NULL,
    status INTEGER NOT NULL,
    due_at INTEGER,
    finished_at INTEGER,
    generation INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,
    budget_used INTEGER NOT NULL DEFAULT 0,
    attempt_count INTEGER NOT NULL DEFAULT 0,
    last_attempt INTEGER,
    tripped INTEGER NOT NULL DEFAULT 0,
    ever_delivered INTEGER NOT NULL DEFAULT 0,
    corrected INTEGER NOT NULL DEFAULT 0,
    waiting INTEGER NOT NULL,
    line TEXT,
    cause INTEGER,
    last_error TEXT,
    PRIMARY KEY (event, endpoint)
) WITHOUT ROWID;
-- A delivery that succeeds at once is only ever in the first two, which stay small.
CREATE INDEX deliveries_due ON deliveries (endpoint, due_at, event, tripped) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_undelivered ON deliveries (status, endpoint, event) WHERE status <> 1;
CREATE INDEX deliveries_given_up ON deliveries (status, event) WHERE status > 1;
CREATE INDEX deliveries_failed ON deliveries (cause, status, event) WHERE cause IS NOT NULL;
CREATE INDEX deliveries_in_line ON deliveries (endpoint, line, waiting, event) WHERE line IS NOT NULL;

-- Chained backwards from deliveries.last_attempt, so that writing one is a plain append.
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    previous INTEGER,
    started_at INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    status_code INTEGER,
    probe INTEGER NOT NULL,
    already_had_it INTEGER NOT NULL,
    url TEXT NOT NULL,
    request_headers TEXT NOT NULL,
    error TEXT,
    correlation_id TEXT,
    response BLOB NOT NULL
);

CREATE TABLE corrections (
    event INTEGER NOT NULL,
    endpoint INTEGER NOT NULL,
    body BLOB NOT NULL,
    PRIMARY KEY (event, endpoint)
);

-- Two deferred indexes, each with the journal of the changes that have yet to reach it.
CREATE TABLE event_ids (key INTEGER, event INTEGER, PRIMARY KEY (key, event)) WITHOUT ROWID;
CREATE TABLE event_ids_journal (id INTEGER PRIMARY KEY, changes BLOB NOT NULL);
CREATE TABLE postings (key INTEGER, event INTEGER, PRIMARY KEY (key, event)) WITHOUT ROWID;
CREATE TABLE postings_journal (id INTEGER PRIMARY KEY, changes BLOB NOT NULL);

CREATE TABLE tallies (
    endpoint INTEGER NOT NULL,
    cause INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (endpoint, cause)
) WITHOUT ROWID;

CREATE TABLE documents (
    position INTEGER PRIMARY KEY,
    version INTEGER NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    json TEXT,
    UNIQUE (kind, id)
);
CREATE INDEX documents_by_version ON documents (version);

CREATE TABLE rollups (
    endpoint INTEGER NOT NULL,
    start INTEGER NOT NULL,
    accepted INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    dead INTEGER NOT NULL,
    -- The count of each bucket, with spaces between.
    latency TEXT NOT NULL,
    PRIMARY KEY (endpoint, start)
) WITHOUT ROWID;
CREATE INDEX rollups_by_start ON rollups (start);

CREATE TABLE alerts (
    kind INTEGER NOT NULL,
    endpoint INTEGER NOT NULL,
    count INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    sent_at INTEGER,
    example TEXT,
    PRIMARY KEY (kind, endpoint)
) WITHOUT ROWID;
CREATE INDEX alerts_to_report ON alerts (sent_at) WHERE count > 0;

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    detail TEXT NOT NULL
);

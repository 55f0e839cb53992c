"""The ledger's schema, as numbered steps. A released step never changes: add another."""

_TOOLS = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE tools (
    name TEXT PRIMARY KEY,
    stored_id INTEGER,                     -- the version that tools.custom.NAME should hold; NULL if removed
    queued_id INTEGER,                     -- the version that waits for review
    outside_id INTEGER,                    -- what tools.custom.NAME holds instead, after an edit from outside
    missing INTEGER NOT NULL DEFAULT 0,    -- the record has vanished from the memory file
    reviewed INTEGER NOT NULL DEFAULT 0,   -- this name has needed review
    unwritten INTEGER NOT NULL DEFAULT 0,  -- the memory file lags: 1 in the metrics, 2 in the record
    seen TEXT,                             -- checksum of the section when it was last compared
    usage_count INTEGER NOT NULL DEFAULT 0,
    success_count INTEGER NOT NULL DEFAULT 0,
    last_used_at TEXT
) WITHOUT ROWID;
CREATE INDEX tools_unwritten ON tools (unwritten) WHERE unwritten > 0;
CREATE INDEX tools_missing ON tools (missing) WHERE missing;

CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    digest TEXT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    decision_id INTEGER,
    created_at TEXT NOT NULL,
    queued_at TEXT,
    category TEXT NOT NULL,
    summary TEXT NOT NULL,
    dependencies TEXT NOT NULL,
    fingerprint TEXT,
    goal_id TEXT,
    origin TEXT,
    UNIQUE (name, digest)
);
CREATE INDEX versions_goal ON versions (goal_id) WHERE goal_id IS NOT NULL;

-- Apart from versions, so that listing tools does not read their source.
CREATE TABLE bodies (version_id INTEGER PRIMARY KEY, proposal TEXT NOT NULL, trial TEXT);

CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    version_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    at TEXT NOT NULL,
    who TEXT NOT NULL,
    route TEXT NOT NULL,
    reason TEXT NOT NULL,
    granted TEXT NOT NULL,
    expires_at TEXT
);
CREATE INDEX decisions_name ON decisions (name);
CREATE INDEX decisions_expiry ON decisions (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    kind TEXT NOT NULL,
    decision_id INTEGER,
    started_at TEXT NOT NULL,
    outcome TEXT NOT NULL DEFAULT 'unfinished',
    goal_id TEXT,
    origin TEXT,
    details TEXT,
    arguments TEXT,
    result TEXT
);
CREATE INDEX runs_name ON runs (name);
CREATE INDEX runs_goal ON runs (goal_id) WHERE goal_id IS NOT NULL;

CREATE TABLE drafts (name TEXT PRIMARY KEY, text TEXT NOT NULL);
"""

_GOALS = """
-- A summary of each goal's events, kept in step with them.
CREATE TABLE goals (
    goal_id TEXT NOT NULL PRIMARY KEY,
    goal TEXT NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'unfinished',  -- 'running' holds only while the goal's lock is held
    reason TEXT,
    details TEXT NOT NULL DEFAULT '',
    steps INTEGER NOT NULL DEFAULT 0,
    events INTEGER NOT NULL DEFAULT 0,
    model TEXT,
    strand TEXT,
    head TEXT,                                  -- the hash of the strand's line for the last model call
    cancel_asked INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE events (
    goal_id TEXT NOT NULL,
    id INTEGER NOT NULL,
    iteration INTEGER NOT NULL,
    timestamp TEXT NOT NULL,
    type TEXT NOT NULL,
    intervention TEXT,                          -- a verdict's action, unless that is 'execute'
    payload TEXT NOT NULL,
    PRIMARY KEY (goal_id, id)
);
CREATE INDEX events_step ON events (goal_id, iteration);
CREATE INDEX events_intervention ON events (goal_id, iteration, intervention) WHERE intervention IS NOT NULL;
"""

_BATCHES = """
-- Batches that have not reached their end. Both tables are emptied of a batch when it does.
CREATE TABLE batches (
    key TEXT PRIMARY KEY,                  -- from the tool, the kind of run and the input's path
    digest TEXT NOT NULL,
    piped INTEGER NOT NULL                 -- its input cannot be read again
) WITHOUT ROWID;

CREATE TABLE batch_lines (
    batch TEXT NOT NULL,
    place INTEGER NOT NULL,                -- among the lines that are not blank, from 1
    checksum TEXT NOT NULL,
    run_id INTEGER,
    spent INTEGER NOT NULL DEFAULT 0,      -- the line is never to be run again
    outcome TEXT,
    output TEXT,
    PRIMARY KEY (batch, place)
);
"""

_GOAL_WORKERS = """
-- The worker that made the goal's latest run, if one did.
ALTER TABLE goals ADD COLUMN worker TEXT;
"""

_REVOCATIONS = """
-- From here on, tools.missing is 1 for a record that damage took, and 2 for one that the file leaves out.
CREATE TABLE revocations (
    name TEXT NOT NULL,
    digest TEXT NOT NULL,
    at TEXT NOT NULL,
    who TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (digest, at)
) WITHOUT ROWID;

-- Removing a tool used to end its revocations. They hold again, unless the version was admitted afterwards.
WITH verdicts AS (
    SELECT version_id, max(id) AS id, kind FROM decisions WHERE kind NOT IN ('removed', 'retried')
    GROUP BY version_id
)
UPDATE versions SET status = 'revoked', decision_id = (SELECT id FROM verdicts WHERE version_id = versions.id)
WHERE status = 'undecided' AND id IN (SELECT version_id FROM verdicts WHERE kind = 'revoked');

INSERT INTO revocations
SELECT v.name, v.digest, d.at, d.who, d.reason FROM versions v JOIN decisions d ON d.id = v.decision_id
WHERE v.status = 'revoked';

CREATE INDEX versions_digest ON versions (digest);

-- Set once an approval has been seen to expire, so that no clock can bring it back.
ALTER TABLE decisions ADD COLUMN lapsed INTEGER NOT NULL DEFAULT 0;

-- The memory file is compared anew, because revocations in it used to be passed over.
DELETE FROM meta WHERE key = 'memory stamp';
UPDATE tools SET seen = NULL;
"""

_CONVERSATIONS = """
CREATE TABLE conversations (
    conversation_id TEXT NOT NULL PRIMARY KEY,
    host TEXT NOT NULL,
    title TEXT NOT NULL DEFAULT '',
    parent_id TEXT,                         -- set for a subagent
    goal_id TEXT,                           -- set for the built-in agent
    state TEXT NOT NULL DEFAULT 'running',  -- or 'paused', or 'stopped'
    started_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    first_call INTEGER NOT NULL DEFAULT 1,  -- earlier calls were dropped
    calls INTEGER NOT NULL DEFAULT 0,
    revision INTEGER NOT NULL DEFAULT 0,    -- grows with every change to its calls
    strand TEXT,
    event INTEGER,
    head TEXT,                              -- the hash of the strand's line for that event
    alert TEXT                              -- the latest alert, until it is dismissed
);
CREATE INDEX conversations_updated ON conversations (updated_at);
CREATE INDEX conversations_parent ON conversations (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX conversations_strand ON conversations (strand);

CREATE TABLE calls (
    conversation_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    host_key TEXT,                          -- the host's own id for the call
    tool TEXT NOT NULL,
    main_argument TEXT NOT NULL,
    outcome TEXT NOT NULL DEFAULT 'running',
    started_at TEXT NOT NULL,
    seconds REAL,
    event INTEGER,                          -- the strand event that was taken from its result
    step INTEGER,
    run_id INTEGER,
    alert TEXT,
    arguments TEXT NOT NULL,
    result TEXT,
    PRIMARY KEY (conversation_id, number)
);
CREATE INDEX calls_revision ON calls (conversation_id, revision);
CREATE INDEX calls_event ON calls (conversation_id, event) WHERE event IS NOT NULL;
CREATE INDEX calls_running ON calls (conversation_id) WHERE outcome = 'running';
CREATE INDEX calls_alert ON calls (conversation_id, number) WHERE alert IS NOT NULL;
CREATE INDEX calls_key ON calls (host_key) WHERE host_key IS NOT NULL;
CREATE INDEX calls_run ON calls (run_id) WHERE run_id IS NOT NULL;

CREATE TABLE held_calls (
    call_id TEXT NOT NULL PRIMARY KEY,
    status TEXT NOT NULL DEFAULT 'waiting', -- 'waiting' holds only while the waiter's lock is held
    cause TEXT NOT NULL,
    conversation_id TEXT,
    number INTEGER,
    run_id INTEGER,                         -- its rehearsal, or the run that made the request
    held_at TEXT NOT NULL,
    deadline TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    who TEXT,
    decided_at TEXT,
    tool TEXT NOT NULL,
    arguments TEXT NOT NULL,
    changes TEXT NOT NULL,
    request TEXT
);
CREATE INDEX held_calls_waiting ON held_calls (held_at) WHERE status = 'waiting';
"""

_CASE_RECORDS = """
-- A saved case's replies, and the result of one that was saved from a rehearsal. Agents read the memory file.
CREATE TABLE case_records (
    name TEXT NOT NULL,
    case_name TEXT NOT NULL,
    from_run INTEGER NOT NULL,             -- not run_id, which would drop the row when old runs are dropped
    at TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (name, case_name)
);
"""

_ASK = "ALTER TABLE decisions ADD COLUMN ask INTEGER NOT NULL DEFAULT 0;"

_EXEMPTION = """
-- What was stored before ledgers had a size limit. The limit neither drops it nor counts it. At most one row.
CREATE TABLE exemption (
    last_run INTEGER NOT NULL,
    last_goal_at TEXT NOT NULL,            -- when the last of those goals was created
    bytes INTEGER NOT NULL
);
INSERT INTO exemption
SELECT (SELECT coalesce(max(id), 0) FROM runs), (SELECT coalesce(max(created_at), '') FROM goals),
       (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size
WHERE EXISTS (SELECT 1 FROM runs) OR EXISTS (SELECT 1 FROM goals);
"""

MIGRATIONS = (
    _TOOLS,
    _GOALS,
    _BATCHES,
    _GOAL_WORKERS,
    _REVOCATIONS,
    _CONVERSATIONS,
    _CASE_RECORDS,
    _ASK,
    _EXEMPTION,
)

-- Kept verdicts. A change here needs a new `kept::LAYOUT`. Times are microseconds since 1970.

CREATE TABLE kept_head (
    layout   INTEGER NOT NULL,
    round    INTEGER NOT NULL DEFAULT 0, -- rises with each write, so that two keepers notice each other
    edition  TEXT NOT NULL DEFAULT '',
    epoch    INTEGER NOT NULL DEFAULT 0,
    position INTEGER NOT NULL DEFAULT 0, -- all that the records up to this one touch is marked stale
    now      INTEGER NOT NULL DEFAULT 0,
    since    INTEGER,                    -- when a collector first kept them; what ended earlier is not announced
    -- While all is being made again: the last of `kept_names` and of `keys` that has been marked.
    last_name INTEGER,
    last_key  INTEGER,
    -- Set where `announced` may not match the findings, until the names marked up to this position are judged.
    doubt     INTEGER
);

CREATE TABLE kept_words (id INTEGER PRIMARY KEY, text TEXT UNIQUE);

CREATE TABLE kept_names (
    id        INTEGER PRIMARY KEY,
    api_group INTEGER NOT NULL,
    resource  INTEGER NOT NULL,
    namespace INTEGER NOT NULL,
    name      TEXT NOT NULL,
    urgency   INTEGER, -- set while it is stale; the least goes first
    position  INTEGER, -- where it was marked stale; or else, for one that expires, where it was judged
    expires   INTEGER,
    stuck     INTEGER NOT NULL DEFAULT 0,
    waiting   INTEGER NOT NULL DEFAULT 0, -- a life is Terminating and not yet stuck
    UNIQUE (resource, api_group, namespace, name)
);
CREATE INDEX kept_names_stale ON kept_names (urgency, position) WHERE urgency NOT NULL;
CREATE INDEX kept_names_expiring ON kept_names (expires) WHERE expires NOT NULL;
CREATE INDEX kept_names_waiting ON kept_names (expires) WHERE waiting;
CREATE INDEX kept_names_stuck ON kept_names (stuck) WHERE stuck > 0;

-- Neighbouring names share a page, because their verdicts and footprints compress well together.
CREATE TABLE kept_verdicts (page INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE kept_footprints (page INTEGER PRIMARY KEY, data BLOB NOT NULL);
-- A record on this topic that is dated no later than `until` may touch a name of this page.
CREATE TABLE kept_topics (topic INTEGER, until INTEGER, page INTEGER, PRIMARY KEY (topic, until, page)) WITHOUT ROWID;

-- The ambient state as the verdicts took it.
CREATE TABLE kept_ambient (thing TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE kept_skews (moment INTEGER, skew INTEGER, PRIMARY KEY (moment, skew)) WITHOUT ROWID;

-- What the views show. Each column of integers that is no time stands for one of `kept_words`.
CREATE TABLE kept_deletions (
    name INTEGER, place INTEGER, time INTEGER, gone_at INTEGER, uid TEXT, origin_name TEXT, kind INTEGER,
    username INTEGER, impersonated_by INTEGER, user_agent INTEGER, via INTEGER, confidence INTEGER,
    origin_kind INTEGER, origin_namespace INTEGER, origin_username INTEGER,
    PRIMARY KEY (name, place)
) WITHOUT ROWID;
CREATE TABLE kept_finalizers (
    name INTEGER, place INTEGER, time INTEGER, added_at INTEGER, removed_at INTEGER, gone_at INTEGER, uid TEXT,
    held_micros INTEGER, stalled INTEGER, kind INTEGER, finalizer INTEGER, added_by INTEGER, manager INTEGER,
    removed_by INTEGER,
    PRIMARY KEY (name, place)
) WITHOUT ROWID;
CREATE TABLE kept_findings (
    name INTEGER, place INTEGER, id INTEGER, time INTEGER, ended_at INTEGER, uid TEXT, subject TEXT, summary TEXT,
    ended_by TEXT, api_group INTEGER, kind INTEGER, namespace INTEGER, rule INTEGER, severity INTEGER,
    confidence INTEGER,
    PRIMARY KEY (name, place)
) WITHOUT ROWID;
CREATE INDEX kept_findings_by_id ON kept_findings (id);
CREATE INDEX kept_findings_by_end ON kept_findings (coalesce(ended_at, 9223372036854775807));

-- These two are no projections, and outlive the rest: they say what has been announced.
CREATE TABLE IF NOT EXISTS transitions (number INTEGER PRIMARY KEY AUTOINCREMENT, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS announced (id INTEGER PRIMARY KEY, is_open INTEGER NOT NULL, data BLOB NOT NULL);

-- A row for each stored image.
CREATE TABLE images (
    sha256       TEXT PRIMARY KEY,
    format       TEXT NOT NULL,     -- Pillow's name, such as JPEG
    width        INTEGER NOT NULL,  -- upright
    height       INTEGER NOT NULL,
    bytes        INTEGER NOT NULL,
    phash        TEXT NOT NULL,     -- 64 bits, in hex
    measurements TEXT               -- JSON for the filters; null until measured
) WITHOUT ROWID;

-- A row for each search result.
CREATE TABLE candidates (
    sentence_id TEXT NOT NULL,
    rank        INTEGER NOT NULL,  -- from 1
    url         TEXT NOT NULL,     -- for a local file, its path as the index gives it
    provider    TEXT NOT NULL,
    query       TEXT,
    page_url    TEXT,
    title       TEXT,
    licence     TEXT,
    author      TEXT,
    sha256      TEXT,
    status      TEXT NOT NULL,     -- kept, dropped, failed, retry, pending
    reason      TEXT,
    PRIMARY KEY (sentence_id, rank)
) WITHOUT ROWID;

"""The journal's tables. A new project is made in format 1 and migrated like an old one."""

FORMAT_1 = """
CREATE TABLE project (settings TEXT, version INT, asked INT, told INT);
CREATE TABLE features (part INTEGER PRIMARY KEY, file TEXT);
CREATE TABLE gold (item INTEGER PRIMARY KEY, code INT);
CREATE TABLE explanations (item INTEGER PRIMARY KEY, text TEXT);
CREATE TABLE annotators (annotator INTEGER PRIMARY KEY, id TEXT);
CREATE TABLE queries (
    annotator INTEGER PRIMARY KEY, query INT, item INT, kind INT, time REAL, held INT);
CREATE TABLE answers (
    version INTEGER PRIMARY KEY, query INT, item INT, annotator INT, code INT, kind INT,
    seconds REAL, time REAL, undone INT);
CREATE INDEX answers_by_annotator ON answers (annotator);
CREATE TABLE checkpoint (version INT, alpha REAL, pending INT, due INT, written_by TEXT);
CREATE TABLE arrays (name TEXT PRIMARY KEY, dtype TEXT, shape TEXT, bytes BLOB)
"""

#: Imported answers have no query and no seconds, and a machine's may have a confidence.
_TO_FORMAT_2 = """
ALTER TABLE answers ADD confidence REAL;
ALTER TABLE annotators ADD aside INT DEFAULT 0;
ALTER TABLE annotators ADD machine INT DEFAULT 0;
CREATE TABLE held_out (place INTEGER PRIMARY KEY, item INT UNIQUE);
DELETE FROM checkpoint
"""

MIGRATIONS = (_TO_FORMAT_2,)

BEGIN TRANSACTION;
CREATE TABLE messages (
    position INTEGER PRIMARY KEY,
    leaf TEXT NOT NULL,      -- the topic's last level
    payload BLOB NOT NULL,
    stamp REAL NOT NULL,     -- seconds that the agent had run, over all its starts
    checksum INTEGER NOT NULL
);
INSERT INTO "messages" VALUES(1,'prediction',X'7B226964223A2261227D',12.5,1274693250);
CREATE TABLE receipts (key TEXT NOT NULL UNIQUE);
INSERT INTO "receipts" VALUES('f:1');
CREATE TABLE totals (name TEXT NOT NULL UNIQUE, value INTEGER NOT NULL);
INSERT INTO "totals" VALUES('female',3);
INSERT INTO "totals" VALUES('depth',1);
COMMIT;
PRAGMA user_version = 1;

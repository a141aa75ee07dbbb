-- A dashboard's database of format 1. Never edit this: later releases must open it.
BEGIN TRANSACTION;
CREATE TABLE kiosks (device TEXT PRIMARY KEY, group_name TEXT NOT NULL, model TEXT) WITHOUT ROWID;
INSERT INTO "kiosks" VALUES('a','lobby','aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa');
CREATE TABLE models (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, rates TEXT);
INSERT INTO "models" VALUES(1,'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','{"female":{"right":0.8,"wrong":0.05,"people":150},"male":{"right":0.6,"wrong":0.2,"people":150},"own_sensor":false}');
CREATE TABLE seen (key INTEGER PRIMARY KEY, day INTEGER NOT NULL);
INSERT INTO "seen" VALUES(-2695236712464533464,20148);
CREATE TABLE session (client_id TEXT NOT NULL);
INSERT INTO "session" VALUES('dashboard-0123456789ab');
CREATE TABLE totals (
    span INTEGER NOT NULL,   -- seconds: 900, 86400, or 2**40 for all time
    level INTEGER NOT NULL,  -- 0 the fleet, 1 a group, 2 a kiosk
    start INTEGER NOT NULL,  -- Unix time, a multiple of the span
    name TEXT NOT NULL,      -- of the group or the kiosk
    model INTEGER NOT NULL,  -- models.number, or 0 if it is not known
    female INTEGER NOT NULL,
    male INTEGER NOT NULL,
    undetermined INTEGER NOT NULL,
    PRIMARY KEY (span, level, start, name, model)
) WITHOUT ROWID;
INSERT INTO "totals" VALUES(900,0,1740830400,'',1,1,0,0);
INSERT INTO "totals" VALUES(900,1,1740830400,'lobby',1,1,0,0);
INSERT INTO "totals" VALUES(900,2,1740830400,'a',1,1,0,0);
INSERT INTO "totals" VALUES(86400,0,1740787200,'',1,1,0,0);
INSERT INTO "totals" VALUES(86400,1,1740787200,'lobby',1,1,0,0);
INSERT INTO "totals" VALUES(86400,2,1740787200,'a',1,1,0,0);
INSERT INTO "totals" VALUES(1099511627776,0,0,'',1,1,0,0);
INSERT INTO "totals" VALUES(1099511627776,1,0,'lobby',1,1,0,0);
INSERT INTO "totals" VALUES(1099511627776,2,0,'a',1,1,0,0);
COMMIT;
PRAGMA application_id = 1769108324;
PRAGMA user_version = 1;

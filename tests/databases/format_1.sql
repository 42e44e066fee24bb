-- A database as format 1 wrote it. Every later release must open it, so never edit this file.
PRAGMA application_id = 1413892913;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE descriptions (
  run INTEGER PRIMARY KEY REFERENCES runs, device TEXT NOT NULL, details TEXT NOT NULL);
INSERT INTO "descriptions" VALUES(1,'{"backend":"","name":"RTX 3090","vendor":"","architecture":"","type":"","driver":"","compiler":"","id":"","index":0,"compute_units":0,"memory_bytes":0,"cache_bytes":0,"local_memory_bytes":0,"max_threads":0,"max_threads_x":0,"max_threads_y":0,"max_threads_z":0}','{}');
CREATE TABLE runs (
  id INTEGER PRIMARY KEY, uuid TEXT NOT NULL UNIQUE,
  series INTEGER NOT NULL REFERENCES series,
  name TEXT, kernel TEXT, precision TEXT, size TEXT NOT NULL, arguments TEXT,
  device TEXT NOT NULL, vendor TEXT NOT NULL, architecture TEXT NOT NULL,
  type TEXT NOT NULL, driver TEXT NOT NULL, source_version TEXT, origin TEXT,
  imported INTEGER NOT NULL, started REAL NOT NULL, finished REAL, winner INTEGER);
INSERT INTO "runs" VALUES(1,'d79b52b5-8129-8fa7-a161-d7bdf2a6de23',1,'stored',NULL,NULL,'64',NULL,'RTX 3090','','','','',NULL,'csv',1,1.79820610876970291133e+09,NULL,NULL);
CREATE TABLE series (
  id INTEGER PRIMARY KEY, key TEXT, objective TEXT, maximize INTEGER NOT NULL);
INSERT INTO "series" VALUES(1,NULL,NULL,0);
CREATE TABLE standings (
  config_id INTEGER NOT NULL, series INTEGER NOT NULL REFERENCES series,
  outcome INTEGER NOT NULL, cost REAL, recorded REAL NOT NULL,
  first_trial INTEGER NOT NULL, trial INTEGER NOT NULL, counters_trial INTEGER,
  PRIMARY KEY (config_id, series)) WITHOUT ROWID;
INSERT INTO "standings" VALUES(2696138885067024657,1,2,NULL,1.79820610874399733542e+09,3,3,NULL);
INSERT INTO "standings" VALUES(3126710387282769781,1,0,2.0,1.79820610874399733542e+09,1,1,NULL);
INSERT INTO "standings" VALUES(6540143777404334340,1,0,1.0,1.79820610874399733542e+09,2,2,NULL);
CREATE TABLE states (
  region TEXT NOT NULL, key TEXT NOT NULL, written REAL NOT NULL, value TEXT NOT NULL,
  PRIMARY KEY (region, key));
CREATE TABLE trials (
  id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, digest INTEGER NOT NULL,
  recorded REAL NOT NULL, config_id INTEGER NOT NULL, config TEXT NOT NULL,
  outcome TEXT NOT NULL, time_ms REAL, objective REAL, elapsed_s REAL,
  samples_ms BLOB, figures TEXT, counters TEXT, log TEXT, UNIQUE (run, digest));
INSERT INTO "trials" VALUES(1,1,-5420091495847587577,1.79820610874399733542e+09,3126710387282769781,'{"T":1}','correct',2.0,2.0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(2,1,7718680745688588907,1.79820610874399733542e+09,6540143777404334340,'{"T":2}','correct',1.0,1.0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "trials" VALUES(3,1,-2227372004050239222,1.79820610874399733542e+09,2696138885067024657,'{"T":3}','compile',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE INDEX series_by_key ON series (key);
CREATE INDEX runs_by_name ON runs (name);
CREATE INDEX runs_by_kernel ON runs (kernel);
CREATE INDEX runs_by_series ON runs (series);
CREATE INDEX standings_by_cost ON standings (series, cost, first_trial, outcome);
CREATE INDEX states_by_age ON states (region, written);
COMMIT;

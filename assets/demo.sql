-- The tables that a private server gets when no script is given.

-- The table of Andres Freund's message, with fewer rows. It is never vacuumed, so that a scan has to
-- test each tuple.
CREATE TABLE large (a int8 NOT NULL, b int8 NOT NULL DEFAULT 0, c int8);
INSERT INTO large (a) SELECT generate_series(1, 1000000);
ANALYZE large;
-- A scan leaves a table in shared_buffers only if it is under a quarter of their size.
ALTER SYSTEM SET shared_buffers = '256MB';

-- Two data sets of Melanie Plageman's thread, at 24 rows a page. In cyclic, a rises 100 times.
CREATE TABLE cyclic (a int8, b int8, c text) WITH (fillfactor = 25);
INSERT INTO cyclic SELECT n % 2400 / 24, n, md5(n::text) FROM generate_series(0, 239999) n;
CREATE TABLE uniform (LIKE cyclic) WITH (fillfactor = 25);
INSERT INTO uniform SELECT random() * 2400, b, c FROM cyclic;
CREATE INDEX ON cyclic (a);
CREATE INDEX ON uniform (a);
VACUUM (FREEZE, ANALYZE) cyclic, uniform;

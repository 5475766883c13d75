-- The tables that the tests of captures scan.

-- Its first scan prunes it: a third of the rows are deleted, and some have a HOT update.
CREATE TABLE churn (a int8, b int4) WITH (fillfactor = 95);
INSERT INTO churn SELECT n, n FROM generate_series(1, 900) n;
UPDATE churn SET b = -b WHERE a % 50 = 1;
BEGIN;
INSERT INTO churn SELECT n, n FROM generate_series(1, 20) n;
ROLLBACK;
DELETE FROM churn WHERE a % 3 = 0;

-- Nothing has read it, so its first scan sets hint bits. Some rows were rolled back.
CREATE TABLE fresh (a int8);
INSERT INTO fresh SELECT generate_series(1, 50);
BEGIN;
INSERT INTO fresh SELECT generate_series(1, 30);
ROLLBACK;
INSERT INTO fresh SELECT generate_series(1, 500);

CREATE TABLE spread (a int4, n int4, words tsvector) WITH (fillfactor = 10);
INSERT INTO spread
SELECT (n::int8 * n * 7919 + n) % 9973, n, ('w' || n % 997)::tsvector FROM generate_series(1, 30000) n;
CREATE INDEX ON spread (a);
CREATE INDEX ON spread USING brin (n);
CREATE INDEX ON spread USING gin (words);
CREATE TABLE other (LIKE spread) WITH (fillfactor = 10);
INSERT INTO other SELECT * FROM spread WHERE n <= 5000;
CREATE INDEX ON other (a);
VACUUM (FREEZE, ANALYZE) spread, other;

CREATE FUNCTION crash() RETURNS int4 LANGUAGE plpgsql AS $$
BEGIN
    COPY (SELECT) TO PROGRAM 'kill -SEGV $PPID';
    RETURN 1;
END $$;

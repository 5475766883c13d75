-- Writes the sample tables. dblink supplies the other sessions: readers that
-- hold old snapshots, and writers that overlap with this one.

create extension dblink;
create extension pageinspect;

create function session(name text, command text) returns void language plpgsql as $$
begin
    if not name = any (coalesce(dblink_get_connections(), '{}')) then
        perform dblink_connect(name, format('host=%s user=postgres dbname=postgres',
                                            current_setting('unix_socket_directories')));
        perform dblink_exec(name, 'set enable_seqscan = off');
    end if;
    perform dblink_exec(name, command);
end $$;

create function ask(name text, query text) returns text language sql as $$
    select answer from dblink(name, query) as result(answer text)
$$;

create table snapshots (name text, snapshot text);

-- The open transaction also keeps the rows that the snapshot sees from being pruned.
create function hold_snapshot(name text) returns void language sql as $$
    select session(name, 'begin isolation level repeatable read');
    insert into snapshots values (name, ask(name, 'select txid_current_snapshot()'));
$$;

-- large: the table of the first message, read once so that it has hint bits.

create table large (a int8 not null, b int8 not null default '0', c int8);
insert into large select generate_series(1, 8000);
select count(*) from large;

-- vacuumed: every page is all-visible.

create table vacuumed (a int8 not null, b int8 not null, c int8);
insert into vacuumed
select i, i % 7 - 3, case when i % 3 = 0 then 9000000000000000000 - i end
from generate_series(1, 3000) i;
delete from vacuumed where a % 50 = 0;
vacuum vacuumed;

-- bitmap: 24 rows a page, with the values of a scattered over them.

create table bitmap (a int8, b int8, c text) with (fillfactor = 25);
insert into bitmap
select i * 2654435761 % 4294967296 % 200, i, md5(i::text) from generate_series(1::int8, 4800) i;
create index on bitmap (a);
update bitmap set c = md5(c) where b % 9 = 0;
vacuum bitmap;

-- churn, first part: frozen rows, and redirect, dead and unused line pointers.

create table churn (a int8 primary key, b int4, note text, c int2) with (fillfactor = 80);
insert into churn
select i,
       case when i % 11 <> 0 then i % 100 - 20 end,
       case when i % 997 = 0 then repeat('compressed ', 400)
            when i % 1499 = 0 then (select string_agg(md5((i + j)::text), '')
                                    from generate_series(1, 300) j)
            when i % 211 = 0 then repeat('long ', 30)
            when i % 5 <> 0 then left(md5(i::text), i % 4) end,
       case when i % 7 <> 0 then i % 13 end
from generate_series(1, 3600) i;
vacuum freeze churn;
update churn set b = b + 1 where a % 12 = 0;
delete from churn where a % 9 = 4;
vacuum churn;
delete from churn where a % 31 = 5;
vacuum (index_cleanup false) churn;

-- From here on nothing is pruned. Writes go through the index, which sets hint
-- bits only on the rows that it reaches.

select hold_snapshot('before');
set enable_seqscan = off;

create function every(step int, first int) returns int8[] language sql immutable as $$
    select array_agg(i::int8) from generate_series(first, 3600, step) i
$$;

update bitmap set c = md5(c) where b % 18 = 0;
delete from bitmap where (b - 1) / 24 % 7 = 3;
select count(*) from bitmap;

update churn set c = 1 where a = any (every(23, 1));
delete from churn where a = any (every(37, 2));
begin;
update churn set b = -1 where a = any (every(41, 3));
insert into churn select i, i, 'rolled back' from generate_series(4001, 4040) i;
rollback;

-- Rows written under savepoints carry ids that no snapshot lists.
select session('saver', 'begin; savepoint outer_one');
select session('saver', 'update churn set b = 1000 where a = any (every(60, 7))');
select session('saver', 'savepoint inner_one; delete from churn where a = any (every(60, 8))');
select session('saver', 'savepoint undone; delete from churn where a = any (every(60, 9))');
select session('saver', 'rollback to undone; update churn set c = 2 where a = any (every(120, 7))');
insert into churn select i, i, 'new', 3 from generate_series(5001, 5060) i;
select hold_snapshot('savepoints open');
select session('saver', 'commit');
select sum(c) from churn;

-- Two lockers make a multixact; so do a locker and an updater.
select session('locker', 'begin');
select session('updater', 'begin');
select ask('locker', 'select count(*) from (select from churn
           where a = any (every(60, 10) || every(60, 11) || every(60, 14) || every(60, 15))
           for key share) locked');
select ask('updater', 'select count(*) from (select from churn
           where a = any (every(60, 10) || every(60, 16)) for share) locked');
select session('updater', 'savepoint s; update churn set b = 2000 where a = any (every(60, 11))');
begin;
update churn set b = 3000 where a = any (every(60, 14));
rollback;
select hold_snapshot('multixact open');
select session('updater', 'commit');
update churn set b = 4000 where a = any (every(60, 15));
select session('locker', 'commit');
select count(*) from (select from churn where a = any (every(60, 17)) for update) locked;

-- This transaction never ends.
select session('unfinished', 'begin; update churn set b = 5000 where a = any (every(60, 18))');
delete from churn where a = any (every(60, 19));
select hold_snapshot('late');
update churn set a = a + 10000 where a = any (every(180, 20));
select hold_snapshot('latest');

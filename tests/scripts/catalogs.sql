-- Tables that are hard to find or to read. `kinds` exists already, and so does the tablespace `far`.

create schema tools;
create extension pageinspect schema tools;

select setseed(0.5);
create table scattered (like kinds);
insert into scattered
select i, random() < 0.3, random() * 65534 - 32767, (random() - 0.5) * 1e18, (random() * 4e9)::int8,
       (random() - 0.5) * 10 ^ (random() * 24 - 9), (random() - 0.5) * 10 ^ (random() * 40 - 15),
       round((random() - 0.5)::numeric * 10::numeric ^ (i % 30 - 8), i % 14),
       case when i % 9 > 0 then repeat(md5(i::text), case when i % 50 = 0 then 100 else i % 3 end) end,
       left(md5(i::text), i % 5), left(md5(i::text), i % 3), md5(i::text), '{}', md5(i::text)::uuid,
       date '2000-01-01' + (random() * 2e6 - 1e6)::int, time '0:00' + random() * interval '24 hours',
       format('%s:%s%s%s', i % 24, i % 60, case i % 2 when 0 then '+' else '-' end, i % 13)::timetz,
       timestamp '2000-01-01' + (random() - 0.5) * interval '9000 years',
       timestamptz '2024-01-01 00:00+00' + (random() - 0.5) * interval '90 days',
       make_interval(0, i % 27 - 13, 0, i % 7 - 3, 0, 0, round(random() * 2e5 - 1e5)), '\x01', 1 + i % 900
from generate_series(1, 3000) i;
update scattered set i2 = 7 where id % 10 = 0;
delete from scattered where id % 17 = 0;

create table toasted (id int4, t text, n numeric);
insert into toasted values (1, 'short', repeat('7', 9000)::numeric);
insert into toasted select 2, string_agg(md5(i::text), ''), 1 from generate_series(1, 400) i;
-- Where the server lacks a feature, the table simply goes without it.
create function attempt(command text) returns void language plpgsql as $$
begin
    execute command;
exception when others then
end $$;
select attempt('alter table toasted alter t set compression lz4');
insert into toasted values (3, repeat('lz4 where there is one ', 300), 2);
select attempt($$insert into kinds (id, n) values (7, 'Infinity'), (8, '-Infinity')$$);
select attempt($$insert into kinds (id, iv) values (9, '-infinity')$$);

create type mood as enum ('low', 'high');
create table altered (gone int8, id int4, old text, feeling mood, list int2[]);
alter type mood add value 'middling' before 'high';
insert into altered select i, i, repeat('o', i), (enum_range(null::mood))[1 + i % 3], '{1}' from generate_series(1, 200) i;
alter table altered drop gone, drop old;
alter table altered add i8 int8 default -7, add t text default 'unchanged', add nothing int4,
                    add n numeric default 1.50, add d date default '2024-02-29',
                    add long text default repeat('compressed default ', 300);
alter table altered alter t set statistics 5, alter t set (n_distinct = 3), alter i8 set default 8;
grant select (t) on altered to public;
update altered set t = 'changed', n = null where id % 7 = 0;
insert into altered (id) values (201);
select attempt('alter table altered add twice int4 generated always as (id * 2) virtual');

create schema "Sales";
create table "Sales"."Order Lines" (id int4, "Qty ""x""" int2) tablespace far;
insert into "Sales"."Order Lines" select i, i % 5 from generate_series(1, 500) i;
create table "Sales".orders as select 1 id;
create table orders as select generate_series(1, 1000) id;
create table größe😀 as select 1 id;
create table U&"=bell\0007\001b[2J'; --" as select 1 id;
create table empty (id int4);
create materialized view summary as select generate_series(1, 3) id;
create view glance as select 1;
create table renamed_once as select 1 id;
alter table renamed_once rename to renamed;
begin;
alter table renamed rename to rolled_back;
rollback;
create table truncated as select generate_series(1, 9) id;
truncate truncated;
insert into truncated values (1);

create table events (id int4) partition by range (id);
create table events_low partition of events for values from (0) to (10);
create table events_high partition of events for values from (10) to (30) partition by range (id);
create table events_highest partition of events_high for values from (10) to (30);
insert into events select generate_series(0, 29);

vacuum full pg_class, pg_attribute, pg_type, pg_namespace, pg_database, pg_inherits;

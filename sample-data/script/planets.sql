-- The stages of the `planets` sample. dblink supplies the other sessions: a writer whose
-- transaction stays open, and a reader that keeps the first snapshot until the VACUUM.

create extension dblink;
create extension pageinspect;
select dblink_connect(name, format('host=%s user=postgres dbname=postgres',
                                   current_setting('unix_socket_directories')))
from unnest(array['reader', 'writer']) name;

create table planets (name text primary key, moons int4);
insert into planets values ('Mercury', 0), ('Venus', 0), ('Earth', 1), ('Mars', 2), ('Jupiter', 95),
    ('Saturn', 146), ('Uranus', 28), ('Neptune', 16), ('Pluto', 5);

select dblink_exec('reader', 'begin isolation level repeatable read');
\set reader true
\set stage 1-inserted
\ir save-stage.sql

select dblink_exec('writer', $$begin; update planets set moons = 274 where name = 'Saturn'$$);
\set stage 2-updating
\ir save-stage.sql

delete from planets where name = 'Pluto';
\set stage 3-deleted
\ir save-stage.sql

select dblink_exec('writer', 'commit');
\set stage 4-committed
\ir save-stage.sql

select dblink_exec('reader', 'commit');
\set reader false
vacuum planets;
\set stage 5-vacuumed
\ir save-stage.sql

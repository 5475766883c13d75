-- A vacuumed table of about 2,500 pages, with B-trees of several shapes and some other indexes.
select setseed(0.5);
create type mood as enum ('sad', 'calm', 'glad');
create table t (
    a int4, gone int4, b int8, c text, d numeric, e date, f float8, g bool, m mood, h char(3),
    p text, u int4
) with (fillfactor = 25);
alter table t drop column gone;
insert into t
select random() * 1000,
       case when i % 9 <> 0 then random() * 1000 end,
       'a prefix that all share ' || (random() * 999)::int,
       round((random() * 1000 - 500)::numeric, i % 3),
       date '2024-01-01' + (random() * 40)::int,
       case when i % 500 = 0 then 'NaN' else random() * 1000 - 500 end,
       random() < 0.05,
       (array['sad', 'calm', 'glad'])[1 + i % 3]::mood,
       (random() * 99)::int,
       (random() * 30)::int,
       random() * 1000
from generate_series(1, 40000) i;
create index t_a on t (a);
create index t_b on t (b desc nulls last) include (u);
create index "By C" on t (c);
create index t_e_d on t (e, d desc);
create index t_m_f on t (m, f nulls first);
create index t_g on t (g);
create index t_h on t (h);
create index t_p on t (p text_pattern_ops);
-- These move rows, and make HOT chains.
update t set a = 1000 - a where u < 50;
update t set u = u + 1 where a % 7 = 0;
delete from t where a % 13 = 0;
vacuum (index_cleanup on, analyze) t;

create table others (a int4, b int4, c int4, d text, e int4);
insert into others select i, i, i, i, i from generate_series(1, 100) i;
create index others_hash on others using hash (a);
create index others_some on others (b) where b > 10;
create index others_sum on others (c, (a + b));
create index others_posix on others (d collate "POSIX");
create index others_e on others (e);
create index others_e_a on others (e, a);

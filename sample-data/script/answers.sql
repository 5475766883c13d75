-- Copies the files out, then records the server's answers. The order matters:
-- a query sets hint bits, which the copies and pageinspect must not see.

checkpoint;
\! cp -R "$PGDATA/pg_xact" "$PGDATA/pg_subtrans" "$PGDATA/pg_multixact" .

\set name large
\ir save-table.sql
\set name vacuumed
\ir save-table.sql
\set name bitmap
\ir save-table.sql
\set name churn
\ir save-table.sql

create temp table questions (name text, aggregates text[], condition text);
insert into questions values
    ('large', '{count(*)}', 'c is not null'),
    ('large', '{sum(a), sum(b), sum(c)}', null),
    ('large', '{sum(c)}', 'a <= 10'),
    ('large', '{count(*), sum(a)}', 'a between 180 and 400 and a <> 200 and c is null'),
    ('vacuumed', '{count(*), sum(a), sum(b), sum(c), count(c)}', null),
    ('vacuumed', '{sum(c)}', 'b < 0 and c > 8999999999999999000'),
    ('churn', '{count(*), sum(a), sum(b), sum(c), count(note)}', null),
    ('churn', '{count(*), sum(c)}', 'b >= 1000'),
    ('churn', '{sum(a)}', 'note is null and c = 3'),
    ('churn', '{sum(b)}', 'a between 100 and 400 and b is not null'),
    ('bitmap', '{count(*), sum(b)}', 'a between 1 and 8'),
    ('bitmap', '{count(*)}', 'a = 77');

create function answer(reader text, name text, aggregates text[], condition text)
returns jsonb language plpgsql as $$
declare
    source text := format('from %I where %s', name, coalesce(condition, 'true'));
    answer jsonb;
    plan jsonb;
begin
    perform session(reader, 'set enable_seqscan = on; set enable_indexscan = off;
                             set enable_indexonlyscan = off; set enable_bitmapscan = off');
    answer := ask(reader, format(
        $q$select jsonb_build_object('rows', count(*), 'values', array[%s]::text[],
                  'tids', coalesce(string_agg(ctid::text, ' ' order by ctid), '')) %s$q$,
        array_to_string(aggregates, '::text, '), source));
    if name = 'bitmap' then
        perform session(reader, 'set enable_seqscan = off; set enable_bitmapscan = on');
        plan := ask(reader, 'explain (analyze, format json) select * ' || source);
        answer := answer || jsonb_build_object('exact_pages', plan #> '{0,Plan,Exact Heap Blocks}');
    end if;
    return answer;
end $$;

-- Only churn and bitmap changed while snapshots were held.
select jsonb_pretty(jsonb_build_object(
    'server_version', current_setting('server_version_num')::int,
    'answers', jsonb_agg(
        jsonb_build_object('table', q.name, 'select', array_to_string(q.aggregates, ', '),
                           'where', q.condition, 'moment', s.name, 'snapshot', s.snapshot)
        || answer(s.name, q.name, q.aggregates, q.condition))))
from questions q
join snapshots s
  on s.name = 'latest' or q.name = 'churn' or (q.name = 'bitmap' and s.name = 'before')
\g answers/queries.json

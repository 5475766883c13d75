-- Saves `planets` as the trace named by :stage, and then records the server's own answers: what a
-- new query sees, and what the reader sees if :reader says that it is still there.

\setenv STAGE :stage
\! "$PGSCANVIZ" scan --dsn --table planets --with-values --force --save-trace "$STAGE" >/dev/null

\set question 'select pg_current_snapshot() || '' '' || string_agg(concat(ctid, name, ''='', moons), '' '' order by ctid) as answer from planets'
:question
\gset now_
\echo :stage now :now_answer
\if :reader
select answer from dblink('reader', :'question') as result(answer text)
\gset reader_
\echo :stage reader :reader_answer
\endif

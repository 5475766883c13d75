#!/usr/bin/env bash
# Prints what EXPLAIN ANALYZE counts for bitmap scans of tables from `gen`, a line for each:
#
#   table|condition|work_mem|rows|exact pages|lossy pages|removed by recheck
#
#   PG_BIN=/usr/lib/postgresql/18/bin sample-data/script/explain.sh >sample-data/answers/explain.txt
#
# A table is given by gen's arguments. With a FILE, the last is also updated, deleted from, vacuumed
# and saved as FILE, under which name it gets more lines. PGSCANVIZ names the program.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
program=${PGSCANVIZ:-$here/../../target/release/pgscanviz}
# shellcheck source-path=SCRIPTDIR source=server.sh
source "$here/server.sh"

explain() {
    for condition in 'a between 0 and 19' 'a between 30 and 75' 'a >= 12'; do
        for work_mem in 64kB 100kB 256kB 4MB; do
            sql -v name="$1" -v condition="$condition" -v work_mem=$work_mem <<'SQL'
set work_mem = :'work_mem';
set enable_seqscan = off;
set enable_indexscan = off;
select :'name', :'condition', :'work_mem', (plan ->> 'Actual Rows')::numeric::int8,
       plan -> 'Exact Heap Blocks', plan -> 'Lossy Heap Blocks', plan -> 'Rows Removed by Index Recheck'
from (select explained(:'condition') -> 0 -> 'Plan' as plan offset 0) as top;
SQL
        done
    done
}

create_cluster
start_server
sql <<'SQL'
create function explained(condition text, out plan jsonb) language plpgsql
    as $$ begin execute 'explain (analyze, format json) select * from t where ' || condition into plan; end $$;
SQL
for table in 'linear --rows 60000' 'cyclic --rows 200000' 'cyclic --rows 123456 --fuzz' 'uniform --rows 150000'; do
    read -ra arguments <<<"$table"
    "$program" gen "${arguments[@]}" --out "$scratch/generated" --force 2>/dev/null
    sql -c 'set client_min_messages = error' -c 'drop table if exists t'
    adopt_generated t 'a int8, b int8, c text' "$scratch/generated"
    sql -c 'create index on t (a)'
    explain "$table"
done

if [ $# -gt 0 ]; then
    sql -c 'update t set c = md5(c) where b % 7 = 0' -c 'update t set a = a / 2 where b % 11 = 0' \
        -c 'delete from t where b % 13 = 0' -c 'vacuum (index_cleanup on) t' -c checkpoint
    cp "$(table_file t)" "$1"
    explain "$1"
fi

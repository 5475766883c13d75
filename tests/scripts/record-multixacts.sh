#!/usr/bin/env bash
# Writes into the folder $1 a table whose rows hang on multixacts, the status files that it needs,
# and the server's count of its rows.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$(dirname "$0")/../../sample-data/script/server.sh"

create_cluster
start_server
sql -c 'create table t as select generate_series(1, 10) id, 0 v'
for id in 1 2 3 4 5 6; do
    ending=$( ((id % 2)) && echo commit || echo rollback)
    sql >/dev/null <<SQL
begin;
select from t where id = $id for share;
savepoint s;
update t set v = 1 where id = $id;
$ending;
SQL
done
# A later outcome shows that pg_xact is as new as the table.
sql -c 'create table later ()'
file=$(table_file t)
stop_server

mkdir -p "$1"
cp "$file" "$1/heap"
(cd "$PGDATA" && cp --parents pg_xact/* pg_multixact/*/* "$1")
start_server
sql -c 'select count(*) from t' >"$1/rows"

#!/usr/bin/env bash
# Counts the fetches that are exact, withheld and wrong while pgbench moves 7 between two rows, with
# one of the updates under a savepoint. The sum never changes, so any other answer is wrong.
#
#   PG_BIN=/usr/lib/postgresql/18/bin tests/bench/savepoints.sh [FETCHES] [CLIENTS] [SAVEPOINTS]
#
# More than 64 SAVEPOINTS overflow the server's list of subtransactions. PGSCANVIZ names the
# program, if it is not target/release/pgscanviz.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"
fetches=${1:-500}
clients=${2:-4}
savepoints=${3:-1}
need_numbers "$fetches" "$clients" "$savepoints"

create_cluster
start_server
sql >/dev/null <<SQL
create extension pageinspect;
create table t (id int primary key, v int);
insert into t select n, 100 from generate_series(1, 1000) n;
SQL
sum=$(sql -c 'select sum(v) from t')
{
    echo '\set low random(1, 500)'
    echo '\set high random(501, 1000)'
    echo 'begin;'
    echo "update t set v = v - 7 * $savepoints where id = :low;"
    for _ in $(seq "$savepoints"); do
        printf '%s;\n' 'savepoint s' 'update t set v = v + 7 where id = :high' 'release s'
    done
    echo 'commit;'
} >"$scratch/move.sql"
# It ends when the server does.
"$PG_BIN/pgbench" --no-vacuum --client "$clients" --time 86400 --file "$scratch/move.sql" >/dev/null 2>&1 &

exact=0 withheld=0 wrong=0
for _ in $(seq "$fetches"); do
    status=0
    row=$("$program" scan --dsn --table t --select 'sum(v)' --format csv 2>"$scratch/said") || status=$?
    case $status,${row##*,} in
    0,"$sum") exact=$((exact + 1)) ;;
    0,*) wrong=$((wrong + 1)) ;;
    4,*) withheld=$((withheld + 1)) ;;
    *) fail "$(cat "$scratch/said")" ;;
    esac
done
kill -0 $! || fail "pgbench ended before the last fetch"
commits=$(sql -c "select xact_commit from pg_stat_database where datname = current_database()")
echo "$("$program" --version), PostgreSQL $(sql -c 'show server_version'), $clients clients, $commits commits"
echo "measured: of $fetches fetches, $exact exact, $withheld withheld, $wrong wrong"
((wrong == 0))

#!/usr/bin/env bash
# Times opening a table by name among many, and `inspect` beside `pg_filedump -i` on one file, in
# turns. Files are in the OS cache, and output goes to /dev/null.
#
#   PG_BIN=/usr/lib/postgresql/18/bin tests/bench/reach.sh [TABLES] [ROWS] [ROUNDS]
#
# PGSCANVIZ names the program, if it is not target/release/pgscanviz. It needs pg_filedump and GNU time.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"
tables=${1:-10000}
rows=${2:-5000000}
rounds=${3:-7}
need_numbers "$tables" "$rows" "$rounds"
hash pg_filedump /usr/bin/time || fail "install pg_filedump and GNU time"

create_cluster
start_server
sql >/dev/null <<SQL
create extension pageinspect;
select format('create table t%s (id int8 primary key, a int4, b text, c numeric, d date,
                                 e timestamptz, f uuid, g bool, h float8, i text)', n)
from generate_series(1, $tables) n \gexec
create table large as select n::int8 a, 0::int8 b, null::int8 c from generate_series(1, $rows) n;
create table tenth as select * from large limit $rows / 10;
SQL
large=$(table_file large)
tenth=$(table_file tenth)
version=$(sql -c 'show server_version')

# Appends the command's milliseconds to the file $1.
timed() {
    local start=$EPOCHREALTIME
    "${@:2}" >/dev/null
    awk "BEGIN { print ($EPOCHREALTIME - $start) * 1000 }" >>"$scratch/$1"
}

spread() {
    printf '%-44s %8.1f (%.1f-%.1f)\n' "$1" "$(median <"$scratch/$2")" \
        "$(sort -g "$scratch/$2" | head -n 1)" "$(sort -g "$scratch/$2" | tail -n 1)"
}

for _ in $(seq "$rounds"); do
    timed server "$program" scan --dsn --table "t$tables" --select 'max(b)'
    timed fetch "$program" scan --dsn --table large
done
stop_server
for round in $(seq "$rounds"); do
    timed directory "$program" scan "$PGDATA" --table "t$tables" --select 'max(b)'
    timed list "$program" tables "$PGDATA"
    ((round % 2 == 0)) || timed theirs pg_filedump -i "$large"
    timed ours "$program" inspect "$large" --format csv
    ((round % 2 == 1)) || timed theirs pg_filedump -i "$large"
done
paste "$scratch/theirs" "$scratch/ours" | awk '{ print $1 / $2 }' >"$scratch/ratio"

echo "$("$program" --version), PostgreSQL $version, $tables tables, $rows rows"
echo "measured: median (range) of $rounds rounds in turns"
spread "open a table in the data directory, ms" directory
spread "open a table on the server, ms" server
spread "list the data directory's tables, ms" list
spread "fetch and count the rows over a socket, ms" fetch
spread "pg_filedump -i, ms" theirs
spread "inspect --format csv, ms" ours
spread "  times faster" ratio
peak() {
    { /usr/bin/time -f %M "$program" inspect "$1" --format csv >/dev/null; } 2>&1
}
echo "  peak memory: $(peak "$large") KiB, and $(peak "$tenth") KiB on a tenth of the rows"

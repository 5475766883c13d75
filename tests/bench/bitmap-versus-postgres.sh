#!/usr/bin/env bash
# Times cold bitmap and sequential scans in a PostgreSQL of its own, and in our variant for that
# version on the server's file, taking turns. Then compares their serial reads and advice under strace.
#
#   PG_BIN=/usr/lib/postgresql/16/bin tests/bench/bitmap-versus-postgres.sh [ROWS] [ROUNDS]
#
# PGSCANVIZ names the program, if it is not target/release/pgscanviz. It needs 1 kB in /tmp for
# each row, on a disk, and ROWS must fit one segment: 3,000,000 at most.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"
rows=${1:-1000000}
rounds=${2:-7}
need_numbers "$rows" "$rounds"
((rows <= 3000000)) || fail "ROWS is at most 3000000"
strace -o /dev/null true || fail "strace is needed, and has to be allowed to trace"

declare -A conditions=([uniform]='a between 100 and 164' [cyclic]='a between 10 and 18')
columns=(--columns 'a int8, b int8, c text' --select 'count(*), sum(b)')

create_cluster
cat >>"$PGDATA/postgresql.conf" <<CONF
enable_seqscan = off
enable_indexscan = off
parallel_setup_cost = 0
parallel_tuple_cost = 0
min_parallel_table_scan_size = 0
CONF
start_server
sql -c 'create extension pg_prewarm'
for table in "${!conditions[@]}"; do
    "$program" gen "$table" --rows "$rows" --out "$scratch/generated" --force 2>/dev/null
    adopt_generated "$table" 'a int8, b int8, c text' "$scratch/generated"
    sql -c "create index ${table}_a on $table (a)" -c "alter table $table set (parallel_workers = 4)"
done
sync

major=$(($(sql -c 'show server_version_num') / 10000))
# Each is a number of workers, an eic, and an io_method.
settings=('0 0 sync' '0 1 sync' '0 8 sync' '4 8 sync')
sequential=('0 1 sync' '4 1 sync')
if ((major >= 18)); then
    settings=('0 16 sync' '4 16 sync' '0 16 worker' '4 16 worker')
    sequential=("${settings[@]}")
fi

# Prints the milliseconds of the query, less those of building its bitmap. Only the index is cached.
server() {
    stop_server
    ((major < 18)) || echo "io_method = $method" >"$PGDATA/postgresql.auto.conf"
    start_server
    local options=(-c "set max_parallel_workers_per_gather = $workers" -c "set effective_io_concurrency = $eic")
    [ -n "$condition" ] || options+=(-c 'set enable_seqscan = on')
    sql -c "select pg_prewarm('${table}_a')" >/dev/null
    dd if="$file" iflag=nocache count=0 status=none
    # Timing each row would slow the scan, so a second run times the index.
    sql "${options[@]}" -c "explain (analyze, timing off) $statement" -c "explain analyze $statement" |
        awk -F '[:=]|[.][.]| rows' '/^Execution Time/ && !whole { whole = $2 }
            /Bitmap Index Scan.*actual time/ { index_time = $8 } END { print whole - index_time }'
}

ours_cold() {
    "${ours[@]}" --cache cold --format json 2>"$scratch/errors" | awk -F '[:,]' '/"seconds"/ { print $2 * 1000 }' |
        grep -v '^0$' || fail "$(cat "$scratch/errors")"
}

compare() {
    local table=$1 condition=$2 workers eic method variant=pg16 file statement ours calls=n/a ratios
    read -r workers eic method <<<"$3"
    file=$(table_file "$table")
    statement="select count(*), sum(b) from $table ${condition:+where $condition}"
    if ((major >= 18)); then
        variant=stream$major
    elif ((major == 17)) && [ -z "$condition" ]; then
        variant=stream
    fi
    ours=("$program" scan --strategy forward)
    [ -z "$condition" ] || ours=("$program" bitmap --where "$condition")
    # The server runs, but changes nothing in its file. 94 is its pin limit from 18 on.
    ours+=("$file" "${columns[@]}" --inexact --variant "$variant" --workers "$workers" --eic "$eic" --io-method "$method" --max-pins 94)
    for round in $(seq "$rounds"); do
        ((round % 2 == 1)) || mine=$(ours_cold)
        theirs=$(server)
        ((round % 2 == 0)) || mine=$(ours_cold)
        echo "$theirs $mine"
    done >"$scratch/times"
    [ "$(sql -c "$statement")" = "$("${ours[@]}" --format csv 2>/dev/null | awk -F , 'END { print $(NF - 1) "|" $NF }')" ] ||
        fail "the answers to $statement differ"

    if ((workers == 0)) && [ "$method" = sync ]; then
        watch=(strace -f -P "$file" -s 0 -e 'trace=pread64,preadv,fadvise64' -o)
        "${watch[@]}" "$scratch/ours" "${ours[@]}" >/dev/null 2>&1
        stop_server
        as_owner "${watch[@]}" "$scratch/theirs" "$PG_BIN/postgres" --single \
            -c effective_io_concurrency="$eic" postgres <<<"$statement" >/dev/null 2>&1
        start_server
        calls="$(calls_in "$scratch/ours" | wc -w) the same"
        [ "$(calls_in "$scratch/ours")" = "$(calls_in "$scratch/theirs")" ] || calls=different
    fi
    ratios=$(awk '{ print $2 / $1 }' "$scratch/times" | sort -g)
    printf '%-8s %-7s %7d %3d %-6s %10.1f %10.1f  %-24s %s\n' "$table" "${ours[1]}" "$workers" "$eic" "$method" \
        "$(cut -d' ' -f1 "$scratch/times" | median)" "$(cut -d' ' -f2 "$scratch/times" | median)" \
        "$(printf '%.2f (%.2f-%.2f)' "$(median <<<"$ratios")" "$(head -n 1 <<<"$ratios")" "$(tail -n 1 <<<"$ratios")")" "$calls"
}

echo "$("$program" --version) and PostgreSQL $(sql -c 'show server_version'), $rows rows"
echo "measured, cold: medians of $rounds rounds in turns"
printf '%-8s %-7s %7s %3s %-6s %10s %10s  %-24s %s\n' table command workers eic method 'server ms' 'our ms' 'ours / server (range)' calls
for setting in "${settings[@]}"; do
    for table in "${!conditions[@]}"; do
        compare "$table" "${conditions[$table]}" "$setting"
    done
done
for setting in "${sequential[@]}"; do
    compare uniform '' "$setting"
done

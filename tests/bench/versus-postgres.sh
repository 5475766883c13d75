#!/usr/bin/env bash
# Times the three queries of Freund's message in a PostgreSQL of its own, and in simd on that
# server's file, taking turns. The server is prewarmed and serial, with JIT off.
#
#   PG_BIN=/usr/lib/postgresql/18/bin tests/bench/versus-postgres.sh [ROWS] [ROUNDS]
#
# PGSCANVIZ names the program, if it is not target/release/pgscanviz. It needs about 130 bytes of
# memory and 45 of space in /tmp for each row.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"
rows=${1:-50000000}
rounds=${2:-7}
need_numbers "$rows" "$rounds"

create_cluster
cat >>"$PGDATA/postgresql.conf" <<CONF
shared_buffers = $((rows / 185 + 16384))
wal_level = minimal
max_wal_senders = 0
CONF
start_server
sql <<SQL
create extension pg_prewarm;
begin;
create table large (a int8 not null, b int8 not null default '0', c int8);
insert into large select generate_series(1, $rows);
commit;
select pg_prewarm('large') \g /dev/null
select count(*) from large \g /dev/null
checkpoint;
SQL
table=("$(table_file large)" --columns 'a int8, b int8, c int8')

selects=('count(*)' 'sum(a), sum(b), sum(c)' 'sum(c)')
filters=('c is not null' '' '')

# Prints the answer, then the milliseconds of a second run in the same backend, whose first has
# mapped the buffers.
server() {
    sql -c "$statement" -c '\timing on' -c "$statement" | awk 'NR == 1; /^Time:/ { print $2 }'
}

# Prints the milliseconds on a private copy of the file, after a warm-up.
simd() {
    "$program" bench seq "${table[@]}" "${query[@]}" --strategies simd --rounds 3 --format json \
        2>"$scratch/errors" | awk -F '[:,]' '/"median_seconds"/ && !seen++ { print $2 * 1000 }' ||
        fail "$(cat "$scratch/errors")"
}

for round in $(seq "$rounds"); do
    for n in "${!selects[@]}"; do
        statement="select ${selects[n]} from large${filters[n]:+ where ${filters[n]}}"
        query=(--select "${selects[n]}" ${filters[n]:+--where "${filters[n]}"})
        ((round % 2 == 1)) || ours=$(simd)
        result=$(server)
        ((round % 2 == 0)) || ours=$(simd)
        echo "${result#*$'\n'} $ours" >>"$scratch/times$n"
        if ((round == 1)); then
            # The server runs, but has written everything. The aggregates follow eight fixed columns.
            answer=$("$program" scan "${table[@]}" "${query[@]}" --inexact --format csv 2>/dev/null |
                tail -n 1 | cut -d, -f9- | tr , '|')
            [ "$answer" = "${result%$'\n'*}" ] || fail "for $statement, simd found $answer"
        fi
    done
done

echo "$("$program" --version) and PostgreSQL $(sql -c 'show server_version'), $rows rows"
echo "measured: medians of $rounds rounds in turns; the answers agree"
printf '%-32s %10s %10s  %s\n' query 'server ms' 'simd ms' 'times faster (range)'
for n in "${!selects[@]}"; do
    ratios=$(awk '{ print $1 / $2 }' "$scratch/times$n" | sort -g)
    printf '%-32s %10.1f %10.1f  %.1f (%.1f-%.1f)\n' "${selects[n]}${filters[n]:+ where ${filters[n]}}" \
        "$(cut -d' ' -f1 "$scratch/times$n" | median)" "$(cut -d' ' -f2 "$scratch/times$n" | median)" \
        "$(median <<<"$ratios")" "$(head -n 1 <<<"$ratios")" "$(tail -n 1 <<<"$ratios")"
done

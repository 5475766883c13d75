#!/usr/bin/env bash
# Times queries in a PostgreSQL of its own, and in simd on that server's files, taking turns: the
# three of Freund's message on its table, and five on an ordinary table that the server has written.
# The server is prewarmed and serial, with JIT off.
#
#   PG_BIN=/usr/lib/postgresql/18/bin tests/bench/versus-postgres.sh [ROWS] [ROUNDS]
#
# PGSCANVIZ names the program, if it is not target/release/pgscanviz. ROWS is the size of the
# message's table, and the ordinary one has 12% as many. Each of ROWS needs about 150 bytes of
# memory and 80 of space in /tmp.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=common.sh
source "$(dirname "$0")/common.sh"
rows=${1:-50000000}
rounds=${2:-7}
need_numbers "$rows" "$rounds"
ordinary_rows=$(((rows * 12 + 99) / 100))
declare -A columns=(
    [large]='a int8 not null, b int8 not null default 0, c int8'
    [ordinary]='id int8, customer int4, note text, qty int4, total numeric(12,2), price float8, at timestamptz'
)

create_cluster
cat >>"$PGDATA/postgresql.conf" <<CONF
shared_buffers = $((rows / 185 + ordinary_rows / 75 + 16384))
wal_level = minimal
max_wal_senders = 0
CONF
start_server
sql <<SQL
create extension pg_prewarm;
begin;
create table large (${columns[large]});
insert into large select generate_series(1, $rows);
create table ordinary (${columns[ordinary]});
select setseed(0) \g /dev/null
insert into ordinary
select id, random() * 100000, left(repeat(md5(id::text), 2), floor(random() * 40)::int),
    case when random() > 0.1 then random() * 100 end, random() * 1000, random() * 100,
    '2024-01-01'::timestamptz + id * interval '1 second'
from generate_series(1, $ordinary_rows) id;
commit;
update ordinary set qty = qty + 1 where random() < 0.1;
delete from ordinary where random() < 0.05;
select pg_prewarm('large'), pg_prewarm('ordinary') \g /dev/null
select count(*) from large union all select count(*) from ordinary \g /dev/null
checkpoint;
SQL

tables=(large large large ordinary ordinary ordinary ordinary ordinary)
selects=('count(*)' 'sum(a), sum(b), sum(c)' 'sum(c)' 'max(id)' 'sum(qty)' 'sum(price)' 'sum(total)' 'count(*)')
filters=('c is not null' '' '' '' '' '' '' 'total > 500')

# Prints the answer, then the milliseconds of a second run in the same backend, whose first has
# mapped the buffers.
server() {
    sql -c "$statement" -c '\timing on' -c "$statement" | awk 'NR == 1; /^Time:/ { print $2 }'
}

# Prints the milliseconds of simd and then of a plain read, on a private copy of the file.
simd() {
    "$program" bench seq "${table[@]}" "${query[@]}" --strategies simd --rounds 3 --format json \
        2>"$scratch/errors" | awk -F '[:,]' '/"median_seconds"/ && seen++ < 2 { printf " %f", $2 * 1000 }' ||
        fail "$(cat "$scratch/errors")"
}

for round in $(seq "$rounds"); do
    for n in "${!selects[@]}"; do
        statement="select ${selects[n]} from ${tables[n]}${filters[n]:+ where ${filters[n]}}"
        table=("$(table_file "${tables[n]}")" --columns "${columns[${tables[n]}]}")
        query=(--select "${selects[n]}" ${filters[n]:+--where "${filters[n]}"})
        ((round % 2 == 1)) || ours=$(simd)
        result=$(server)
        ((round % 2 == 0)) || ours=$(simd)
        echo "${result#*$'\n'}$ours" >>"$scratch/times$n"
        if ((round == 1)); then
            # The server runs, but has written everything. The aggregates follow eight fixed columns.
            answer=$("$program" scan "${table[@]}" "${query[@]}" --inexact --format csv 2>/dev/null |
                tail -n 1 | cut -d, -f9- | tr , '|')
            [ "$answer" = "${result%$'\n'*}" ] || fail "for $statement, simd found $answer"
        fi
    done
done

echo "$("$program" --version) and PostgreSQL $(sql -c 'show server_version'), $rows and $ordinary_rows rows"
echo "measured: medians of $rounds rounds in turns; the answers agree"
printf '%-9s %-30s %9s %8s  %-20s %s\n' table query 'server ms' 'simd ms' 'times faster (range)' 'simd over a plain read'

# Prints the median and the range of one column of the times over another.
ratio() {
    local ratios
    ratios=$(awk -v a="$1" -v b="$2" '{ print $a / $b }' "$scratch/times$n" | sort -g)
    printf "%.$3f (%.$3f-%.$3f)" "$(median <<<"$ratios")" "$(head -n 1 <<<"$ratios")" "$(tail -n 1 <<<"$ratios")"
}

for n in "${!selects[@]}"; do
    printf '%-9s %-30s %9.1f %8.1f  %-20s %s\n' "${tables[n]}" "${selects[n]}${filters[n]:+ where ${filters[n]}}" \
        "$(cut -d' ' -f1 "$scratch/times$n" | median)" "$(cut -d' ' -f2 "$scratch/times$n" | median)" \
        "$(ratio 1 2 1)" "$(ratio 2 3 2)"
done

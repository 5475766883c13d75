#!/usr/bin/env bash
# Prints what real serial scans read and advise under strace and io_method=sync, a line for each:
#
#   table|condition|eic|io_combine_limit|pin limit|hits|figures|first calls|reads|advice|cksum of all calls
#
#   PG_BIN=/usr/lib/postgresql/18/bin sample-data/script/calls.sh >sample-data/answers/calls.18.txt
#
# A scan with no condition is sequential. The hits are as --hits takes them, and the figures are
# those of EXPLAIN (ANALYZE, IO), from PostgreSQL 19 on. PGSCANVIZ names the program. With an argument N,
# only every Nth scan is run.
set -euo pipefail

every=${1:-1} number=0
here=$(cd "$(dirname "$0")" && pwd)
program=${PGSCANVIZ:-$here/../../target/release/pgscanviz}
# shellcheck source-path=SCRIPTDIR source=server.sh
source "$here/server.sh"

create_cluster
start_server
sql --output=/dev/null --file="$here/tables.sql"
"$program" gen uniform --rows 14400 --out "$scratch/uniform" 2>/dev/null
adopt_generated uniform 'a int8, b int8, c text' "$scratch/uniform"
sql -c 'create index on uniform (a)'
declare -A files=([bitmap]=$(table_file bitmap) [uniform]=$(table_file uniform))
major=$(($(sql -c 'show server_version_num') / 10000))
has_limit=$(sql -c "select count(*) from pg_settings where name = 'io_combine_limit'")
stop_server
# MaxBackends and the auxiliary processes, which share the buffers.
processes=$((major >= 18 ? 174 : 128))

# Prints the blocks that start in shared_buffers. Of a seeded share, those that pgscanviz leaves unread.
hit_blocks() {
    local last=$(($(stat -c %s "${files[$table]}") / 8192 - 1))
    case $hits in
    '') ;;
    every:*) seq 0 "${hits#every:}" $last ;;
    *)
        strace -f -o "$scratch/ours" -P "$scratch/$table" -s 0 -e trace=pread64 \
            "$program" bitmap "$scratch/$table" --where 'a >= 0' --eic 0 --hits "$hits" >/dev/null 2>&1
        seq 0 $last | grep -vxFf <(calls_in "$scratch/ours" | grep -o '[0-9]*')
        ;;
    esac
}

scan() {
    local table=$1 condition=$2 eic=$3 limit=$4 buffers=$5 hits=$6 settings options=analyze blocks calls figures
    ((number++ % every == 0)) || return 0
    [ "$limit" = 16 ] || [ "$has_limit" = 1 ] || return 0
    settings=(-c shared_buffers="$buffers" -c effective_io_concurrency="$eic" -c enable_indexscan=off)
    [ "$has_limit" = 0 ] || settings+=(-c io_combine_limit="$limit")
    ((major < 18)) || settings+=(-c io_method=sync)
    ((major < 19)) || options+=', io'
    mapfile -t blocks < <(hit_blocks)
    # A single-user backend starts with empty shared buffers, and a TID scan reads just its pages.
    as_owner strace -o "$scratch/calls" -P "${files[$table]}" -s 0 -e trace=pread64,preadv,fadvise64 \
        "$PG_BIN/postgres" --single "${settings[@]}" postgres >"$scratch/plan" 2>&1 <<SQL
set enable_seqscan = off
select count(*) from $table where ctid = any (array(select format('(%s,1)', unnest('{$(IFS=, && echo "${blocks[*]}")}'::int[]))::tid))
set enable_seqscan = $([ -n "$condition" ] && echo off || echo on)
explain ($options, timing off) select sum(b) from $table ${condition:+where $condition}
SQL
    ! grep ERROR "$scratch/plan" >&2 || exit 1
    figures=$(sed -nE 's/.*(Prefetch|I\/O): ([^"]*)".*/\2/p' "$scratch/plan" | paste -sd ' ')
    read -ra calls < <(calls_in "$scratch/calls")
    calls=("${calls[@]:${#blocks[@]}}")
    printf '%s|' "$table" "$condition" "$eic" "$limit" $((buffers / processes)) "$hits" "$figures" "${calls[*]:0:12}" \
        "$(grep -o R <<<"${calls[*]}" | wc -l)" "$(grep -o A <<<"${calls[*]}" | wc -l)"
    cksum <<<"${calls[*]}" | cut -d ' ' -f 1
}

# The sample has pages with no visible row.
for eic in 0 1 2 8; do
    scan bitmap 'a between 1 and 8' $eic 16 16384 ''
    scan bitmap 'a between 70 and 71' $eic 16 16384 every:3
    scan bitmap 'a >= 0' $eic 4 16384 ''
done
for condition in 'a between 10 and 11' 'a between 10 and 17' 'a >= 0' ''; do
    for hits in '' every:2 every:7 90%; do
        for eic in 0 1 16; do
            scan uniform "$condition" $eic 16 16384 "$hits"
        done
    done
    scan uniform "$condition" 4 1 16384 50%
    scan uniform "$condition" 1 4 16384 99%
    scan uniform "$condition" 100 16 131072 30%
    scan uniform "$condition" 100 16 16384 ''
    scan uniform "$condition" 16 16 4096 ''
done

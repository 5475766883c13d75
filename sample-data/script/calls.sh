#!/usr/bin/env bash
# Prints the reads (R) and advice (A) of real serial bitmap scans of the bitmap sample, by block:
# a line for each condition, effective_io_concurrency and io_combine_limit. Needs strace, and
# PostgreSQL 16 or 18.
#
#   PG_BIN=/usr/lib/postgresql/16/bin sample-data/script/calls.sh >sample-data/answers/calls.pg16.txt
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR source=server.sh
source "$here/server.sh"

create_cluster
start_server
sql --output=/dev/null --file="$here/tables.sql"
file=$(table_file bitmap)
has_streams=$(sql -c "select count(*) from pg_settings where name = 'io_method'")
stop_server

limits=(16)
[ "$has_streams" = 0 ] || limits=(1 4 16)
for condition in 'a between 1 and 8' 'a between 70 and 71' 'a >= 0'; do
    for eic in 0 1 2 8; do
        for limit in "${limits[@]}"; do
            # A single-user backend starts with empty shared buffers. With this many, a stream
            # never runs short of pins.
            settings=(-c shared_buffers=1GB -c effective_io_concurrency="$eic")
            [ "$has_streams" = 0 ] || settings+=(-c io_method=sync -c io_combine_limit="$limit")
            as_owner strace -o "$scratch/calls" -P "$file" -s 0 -e trace=pread64,preadv,fadvise64 \
                "$PG_BIN/postgres" --single -c enable_seqscan=off -c enable_indexscan=off \
                "${settings[@]}" postgres <<<"select sum(b) from bitmap where $condition" >/dev/null 2>&1
            echo "$condition|$eic|$limit|$(calls_in "$scratch/calls")"
        done
    done
done

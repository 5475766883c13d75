#!/usr/bin/env bash
# Prints the reads (R) and advice (A) of a real serial bitmap scan of the bitmap sample, by block:
# one line for each effective_io_concurrency. Needs strace, and PostgreSQL 16.
#
#   PG_BIN=/usr/lib/postgresql/16/bin sample-data/script/calls.sh >sample-data/answers/bitmap.calls.txt
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR source=server.sh
source "$here/server.sh"

create_cluster
start_server
sql --output=/dev/null --file="$here/tables.sql"
file=$PGDATA/$(sql -c "select pg_relation_filepath('bitmap')")
stop_server

for eic in 0 1 2 8; do
    # A single-user backend starts with empty shared buffers.
    as_owner strace -o "$scratch/calls" -P "$file" -s 0 -e trace=pread64,fadvise64 \
        "$PG_BIN/postgres" --single -c enable_seqscan=off -c enable_indexscan=off \
        -c effective_io_concurrency=$eic postgres \
        <<<'select sum(b) from bitmap where a between 1 and 8' >/dev/null 2>&1
    printf 'eic %s:' $eic
    awk -F '[,)]' '/^pread64/ { printf " R%d", $4 / 8192 } /^fadvise64/ { printf " A%d", $2 / 8192 }
                   END { print "" }' "$scratch/calls"
done

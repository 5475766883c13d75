#!/usr/bin/env bash
# Has a real PostgreSQL write the sample tables, their status files and its own answers.
#
#   PG_BIN=/usr/lib/postgresql/18/bin sample-data/script/make.sh OUT [--wraparound]
#
# With --wraparound, transaction and multixact ids pass 2^32 while the tables are written.
set -euo pipefail

out=${1:?usage: make.sh OUT [--wraparound]}
here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source-path=SCRIPTDIR source=server.sh
source "$here/server.sh"

# Creates the zeroed status segment (32 pages) that holds entry $2, at $3 entries a page.
empty_segment() {
    local name
    name=$(printf '%04X' $(($2 / $3 / 32)))
    as_owner dd if=/dev/zero of="$PGDATA/$1/$name" bs="$page_size" count=32 2>/dev/null
}

move_to_brink_of_wraparound() {
    local xid=$((2 ** 32 - 29)) multi=$((2 ** 32 - 3)) member=$((2 ** 32 - 7))
    start_server
    page_size=$(sql -c 'show block_size')
    sql -c 'vacuum freeze'
    stop_server
    as_owner "$PG_BIN/pg_resetwal" --epoch=2 --next-transaction-id=$xid \
        --oldest-transaction-id=$xid --multixact-ids=$multi,$multi \
        --multixact-offset=$member "$PGDATA" >/dev/null
    empty_segment pg_xact $xid $((page_size * 4))
    empty_segment pg_multixact/offsets $multi $((page_size / 4))
    empty_segment pg_multixact/members $member $((4 * (page_size / 20)))
}

create_cluster
[ "${2:-}" != --wraparound ] || move_to_brink_of_wraparound
start_server

mkdir -p "$out/answers"
cd "$out"
rm -rf pg_xact pg_subtrans pg_multixact
# One psql process, because the snapshots that tables.sql holds must last until answers.sql.
sql --output=/dev/null --file="$here/tables.sql" --file="$here/answers.sql"
chmod -R u=rwX,go=rX ./*.heap pg_xact pg_subtrans pg_multixact

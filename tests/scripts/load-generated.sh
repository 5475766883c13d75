#!/usr/bin/env bash
# Puts a file from `gen` under a table of a server that verifies checksums, and queries it before
# and after a vacuum.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$(dirname "$0")/../../sample-data/script/server.sh"

create_cluster
start_server
sql -c 'create table large (a int8 not null, b int8 not null, c int8)'
# The rows are older than the table, which VACUUM would take for damage.
sql -c "update pg_class set relfrozenxid = '3' where relname = 'large'"
path=$(sql -c "select pg_relation_filepath('large')")
stop_server
cat "$1" >"$PGDATA/$path"
start_server
query='select count(*), sum(a), sum(b), sum(c) from large'
sql -c 'show data_checksums' -c "$query" -c 'vacuum (freeze) large' -c "$query"

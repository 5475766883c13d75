#!/usr/bin/env bash
# Puts a file from `gen large` under a table of a server that verifies checksums, and queries it.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$(dirname "$0")/../../sample-data/script/server.sh"

create_cluster
start_server
sql -c 'create table large (a int8 not null, b int8 not null, c int8)'
path=$(sql -c "select pg_relation_filepath('large')")
stop_server
cat "$1" >"$PGDATA/$path"
start_server
sql -c 'show data_checksums' -c 'select count(*), sum(a), sum(b), sum(c) from large'

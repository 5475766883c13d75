#!/usr/bin/env bash
# Puts the file $1 from `gen` under a table with the columns $2, on a server that verifies
# checksums. Prints the aggregates $4 before and after a vacuum, the pages that its visibility map marks
# rightly and wrongly, and how many rows fail the condition $3.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$(dirname "$0")/../../sample-data/script/server.sh"

create_cluster
start_server
adopt_generated t "$2" "$1"
query="select $4 from t"
sql -c "set timezone = 'UTC'" -c 'show data_checksums' -c "$query" -c 'create extension pg_visibility' \
    -c "select count(*) filter (where all_visible), count(*) filter (where all_visible <> pd_all_visible)
        from pg_visibility('t')" \
    -c "select count(*) from t where ($3) is not true" -c 'vacuum (freeze) t' -c "$query"

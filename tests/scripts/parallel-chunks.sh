#!/usr/bin/env bash
# Prints, for each of a table's $1 blocks in order, the process that scanned it in a parallel scan.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$(dirname "$0")/../../sample-data/script/server.sh"

create_cluster
start_server
sql -v blocks="$1" <<'SQL'
create table t (filler text) with (fillfactor = 10, parallel_workers = 3);
insert into t select repeat('x', 1000) from generate_series(1, :blocks);
-- The pause makes the processes take turns, however few cores there are.
create function scanner() returns int parallel safe cost 1e6 language plpgsql
    as 'begin perform pg_sleep(0.0001); return pg_backend_pid(); end';
set max_parallel_workers_per_gather = 3;
set parallel_setup_cost = 0;
set parallel_tuple_cost = 0;
with scanned as materialized (select ctid place, scanner() from t)
select scanner from scanned order by place;
SQL

#!/usr/bin/env bash
# Writes into the folder $1 one page of every decoded type, in each form that psql prints, and the
# server's own text for its values.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$(dirname "$0")/../../sample-data/script/server.sh"

create_cluster
start_server
sql -f "$(dirname "$0")/values.sql" -c "create extension pageinspect"
sql <<'SQL'
alter table kinds alter t set compression lz4;
insert into kinds (id, t) values (7, repeat('lz4 ', 900));
insert into kinds (id, t) select 8, string_agg(md5(i::text), '') from generate_series(1, 400) i;
update kinds set flag = true where id = 0;
SQL
sql -c "set timezone = 'UTC'" --csv --pset=tuples_only=off --pset=null='(null)' \
    -c "select * from kinds where id < 8 order by ctid" >"$1/values.csv"
sql --pset=format=aligned --pset=tuples_only=off -c '\d kinds' >"$1/columns.txt"

page() {
    sql --pset=tuples_only=off "${@:2}" -c "select get_raw_page('kinds', 0)" >"$1"
}
page "$1/unaligned.txt"
page "$1/wrapped.txt" --pset=format=wrapped --pset=columns=80
page "$1/boxed-expanded.txt" --pset=format=wrapped --pset=columns=120 --pset=linestyle=unicode \
    --pset=border=2 --expanded

#!/usr/bin/env bash
# Copies a server's files that are not tables into the folder $1, each named for what it is.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$(dirname "$0")/../../sample-data/script/server.sh"

create_cluster
start_server
sql <<'SQL'
create table t as select i, array[i] a, point(i, i) p from generate_series(1, 2000) i;
create index "B-tree" on t (i);
create index hash on t using hash (i);
create index "GiST" on t using gist (p);
create index "SP-GiST" on t using spgist (p);
create index "GIN" on t using gin (a);
create index "BRIN" on t using brin (i);
create sequence sequence;
vacuum t;
checkpoint;
SQL
for name in B-tree hash GiST SP-GiST GIN BRIN sequence; do
    cp "$(table_file "\"$name\"")" "$1/$name"
done
table=$(table_file t)
cp "${table}_vm" "$1/t_vm"
cp "${table}_fsm" "$1/t_fsm"

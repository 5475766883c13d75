#!/usr/bin/env bash
# Copies a table into the folder $1 as `before` and `after` its first scan, with its pg_xact.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$(dirname "$0")/../../sample-data/script/server.sh"

create_cluster
start_server
# Rows are named by ctid, so that no statement scans, and so hints, the others.
sql <<'SQL'
create table t (a int8);
insert into t select generate_series(1, 20);
begin; insert into t values (21), (22); rollback;
delete from t where ctid = '(0,1)';
begin; delete from t where ctid = '(0,2)'; rollback;
update t set a = 0 where ctid = '(0,3)';
begin; update t set a = 0 where ctid = '(0,4)'; rollback;
begin; select from t where ctid = '(0,5)' for update; commit;
begin; insert into t values (23); delete from t where ctid = '(0,25)'; commit;
checkpoint;
SQL
table=$(table_file t)
cp "$table" "$1/before"
cp -r "$PGDATA/pg_xact" "$1/"
sql -c 'select count(*) from t' -c checkpoint
cp "$table" "$1/after"

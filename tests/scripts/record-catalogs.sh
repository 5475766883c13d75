#!/usr/bin/env bash
# Prints the few catalog rows that lead to one table, with the small files that locate them.
# tests/it/fuzzed/catalogs.rs describes the form.
set -euo pipefail
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$(dirname "$0")/../../sample-data/script/server.sh"

create_cluster
start_server
export PGDATABASE=template1
sql >/dev/null <<'SQL'
create extension pageinspect;
create domain amount as numeric;
create table parent (a int8, b text collate "POSIX", gone int4, c amount) partition by list (a);
create table child partition of parent default;
alter table parent drop gone, add d int2[] default '{1}', add e int4 default 7;
vacuum freeze;
SQL

part() {
    printf '%s' "$1"
    cat
    printf '|@@|'
}

rows() {
    sql -c "select encode(substring(page from lp_off + 1 for lp_len), 'hex')
            from $2 c, get_raw_page('$2', (c.ctid::text::point)[0]::int4) page, heap_page_items(page)
            where lp = (c.ctid::text::point)[1] and ($3)" |
        while read -r row; do basenc --base16 -d <<<"${row^^}" | part "$1"; done
}

part v <"$PGDATA/PG_VERSION"
head -c 312 "$PGDATA/global/pg_control" | part k
part g <"$PGDATA/global/pg_filenode.map"
part m <"$PGDATA/base/1/pg_filenode.map"
rows d pg_database "oid = 1"
rows c pg_class "oid in (1247, 1249, 2611, 2615, 3456) or relname in ('parent', 'child')"
rows a pg_attribute "attrelid = 'child'::regclass and attnum > 0"
rows t pg_type "typname in ('int8', 'amount', 'numeric', '_int2')"
rows n pg_namespace "nspname = 'public'"
rows i pg_inherits true
rows o pg_collation "collname = 'POSIX'"

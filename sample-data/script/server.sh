# shellcheck shell=bash
# Sourced by scripts that need a throwaway PostgreSQL on a private socket.
#
# PG_BIN names the folder that holds initdb. The cluster is $PGDATA, and it is
# stopped and removed when the script exits.

: "${PG_BIN:?set PG_BIN to the folder that holds initdb, such as /usr/lib/postgresql/18/bin}"

# Settings meant for the user's own server must not leak into this one.
for variable in $(compgen -e PG); do
    [ "$variable" = PG_BIN ] || unset "$variable"
done

# Under /tmp, because a socket's path may be only about 100 bytes long.
scratch=$(mktemp -d /tmp/pgscanviz.XXXXXX)
export PGHOST=$scratch PGDATA=$scratch/data PGUSER=postgres PGDATABASE=postgres

# PostgreSQL refuses to run as root.
as_owner() {
    if [ "$(id -u)" = 0 ]; then
        (cd "$scratch" && runuser -u nobody -- "$@")
    else
        "$@"
    fi
}

sql() {
    "$PG_BIN/psql" -X -q -A -t -v ON_ERROR_STOP=1 "$@"
}

create_cluster() {
    [ "$(id -u)" != 0 ] || chown nobody "$scratch"
    as_owner "$PG_BIN/initdb" --username=postgres --auth=trust --data-checksums \
        --encoding=UTF8 --no-locale --no-sync >/dev/null
    cat >>"$PGDATA/postgresql.conf" <<CONF
listen_addresses = ''
unix_socket_directories = '$scratch'
autovacuum = off
fsync = off
jit = off
max_parallel_workers_per_gather = 0
synchronize_seqscans = off
CONF
}

start_server() {
    as_owner "$PG_BIN/pg_ctl" start --wait --silent --log="$scratch/log" ||
        { cat "$scratch/log" >&2 && return 1; }
}

stop_server() {
    as_owner "$PG_BIN/pg_ctl" stop --wait --silent --mode="${1:-fast}"
}

remove_cluster() {
    [ ! -e "$PGDATA/postmaster.pid" ] || stop_server immediate
    rm -rf "$scratch"
}
trap remove_cluster EXIT

# Makes table $1, with the columns $2, out of copies of the files that `gen` wrote as $3.
# The server is running before and after.
adopt_generated() {
    local path part
    sql -c "create table $1 ($2)"
    # The rows are older than the table, which VACUUM would take for damage.
    sql -c "update pg_class set relfrozenxid = '3' where oid = '$1'::regclass"
    path=$(table_file "$1")
    stop_server
    for part in "$3" "$3".[0-9]* "$3"_vm; do
        [ ! -e "$part" ] || as_owner tee "$path${part#"$3"}" <"$part" >/dev/null
    done
    start_server
}

table_file() {
    echo "$PGDATA/$(sql -c "select pg_relation_filepath('$1')")"
}

# Prints the reads (R) and advice (A) in the strace log $1, by block, as in " R40x2 A50".
calls_in() {
    awk -F '[,)=] *' '
        function show(call, at, bytes) { printf " %s%d%s", call, at / 8192, (bytes > 8192 ? "x" bytes / 8192 : "") }
        /pread(64|v)\(/ { show("R", $4, $NF) }
        /fadvise64\(.*WILLNEED/ { show("A", $2, $3) }
        END { print "" }' "$1"
}

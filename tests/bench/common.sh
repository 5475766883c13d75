# shellcheck shell=bash
# Sourced by the comparisons with a server. Sets $program, and gives what server.sh does.

export LC_ALL=C
root=$(cd "$(dirname "$0")/../.." && pwd)
program=${PGSCANVIZ:-$root/target/release/pgscanviz}

fail() {
    echo "error: $1" >&2
    exit 1
}

need_numbers() {
    [[ "$*" =~ ^([1-9][0-9]*\ ?)+$ ]] || fail "the arguments are plain whole numbers"
}

median() {
    sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

[ -x "$program" ] || fail "there is no $program; run cargo build --release"
# shellcheck source-path=SCRIPTDIR source=../../sample-data/script/server.sh
source "$root/sample-data/script/server.sh"

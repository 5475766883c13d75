#!/usr/bin/env bash
# Runs each job at its usual size and at ten times that, under a cap on its memory.
#
#   tests/bench/load.sh [ROWS] [SECONDS OF PLAYBACK]
#
# Ten times the usual 50000000 rows is 21 GiB, which is written in TMPDIR. PGSCANVIZ names the program,
# if it is not target/release/pgscanviz. It needs Linux and GNU time.
set -euo pipefail
export LC_ALL=C
program=${PGSCANVIZ:-$(cd "$(dirname "$0")/../.." && pwd)/target/release/pgscanviz}
rows=${1:-50000000}
seconds=${2:-360}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The cap, in MB, counts all private memory, touched or not, and leaves out the file's mapping.
measure() {
    local name=$1 cap=$2
    if (
        ulimit -d $((cap * 1000000 / 1024))
        /usr/bin/time -o time -f '%U %S %e' "$program" "${@:3}" >/dev/null 2>errors
    ); then
        awk -v OFS='\t' -v name="$name" -v cap="$cap" '{ print name, cap, $1, $1 + $2, $3 }' time >>results
    else
        echo "error: $name failed under $cap MB: $(tail -n 3 errors)" >&2
        touch failed
    fi
}

for times in 1 10; do
    measure "gen large" 100 gen large --rows $((rows * times)) --out t --force
    measure "scan" 100 scan t --verify=off --select 'sum(a)'
    measure "scan, forward, 2 workers" 100 scan t --verify=off --select 'sum(a)' --strategy forward --workers 2
    measure "inspect" 100 inspect t --format csv
    measure "Table screen" 100 record t --screen table --out still.txt --force
    rm t

    # The same bytes, at 24 rows a page.
    measure "gen uniform" 100 gen uniform --rows $((rows * times * 24 / 185)) --out t --force
    measure "bitmap of every block" 200 bitmap t --verify=off --where 'a >= 0' --workers 4 --eic 8
    # A block has seven events, so these are a million and ten million.
    measure "traced bitmap scan" 200 bitmap t --verify=off --blocks 0-$((rows * times / 352)) --where 'a >= 0' \
        --workers 4 --eic 8 --save-trace run --force
    measure "its replay" 200 record run --out still.txt --force
    rm -f t run

    for ending in gif svg cast; do
        measure "playback to $ending" 100 \
            record --example 1 --duration "$((seconds * times))s" --out "film.$ending" --force
    done
done

echo "$("$program" --version), $rows rows and ten times that; measured once, in seconds"
awk -F '\t' '
    BEGIN { printf "%-26s %6s %17s %17s %17s\n", "", "cap", "user", "user and system", "wall" }
    !($1 in user) { user[$1] = $3; cpu[$1] = $4; wall[$1] = $5; next }
    { printf "%-26s %3d MB %8.2f %8.2f %8.2f %8.2f %8.2f %8.2f\n", $1, $2, user[$1], $3, cpu[$1], $4, wall[$1], $5 }
' results
[ ! -e failed ]

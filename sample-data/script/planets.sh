#!/usr/bin/env bash
# Has a real PostgreSQL change a small table, and saves a trace of each stage with the server's answers.
#
#   PG_BIN=/usr/lib/postgresql/18/bin sample-data/script/planets.sh OUT
#
# PGSCANVIZ names the program, if it is not on the PATH.
set -euo pipefail

out=${1:?usage: planets.sh OUT}
here=$(cd "$(dirname "$0")" && pwd)
# Read first, since server.sh clears every variable whose name starts with PG.
program=$(realpath "$(command -v "${PGSCANVIZ:-pgscanviz}")")
# shellcheck source-path=SCRIPTDIR source=server.sh
source "$here/server.sh"

create_cluster
start_server
mkdir -p "$out"
cd "$out"
PGSCANVIZ=$program sql --output=/dev/null --file="$here/planets.sql" >answers.txt

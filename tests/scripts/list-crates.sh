#!/usr/bin/env bash
# Prints assets/crates.txt: each crate that is built into the program on Linux or macOS, with its licence.
set -euo pipefail
cd "$(dirname "$0")/../.."

cargo tree --locked --edges normal,no-proc-macro --prefix none --no-dedupe --format '{p} {l}' \
    --target x86_64-unknown-linux-gnu --target aarch64-apple-darwin |
    awk 'NF && $1 != "pgscanviz" { name = $1; $1 = $2 = ""; printf "%-26s%s\n", name, substr($0, 3) }' |
    LC_ALL=C sort -u

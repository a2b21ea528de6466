#!/usr/bin/env bash
# A tiny run of every case, which shows that the benchmark works. Its figures mean nothing.
set -euo pipefail
. scripts/lib.sh

need_bench_tools
npm run --prefix bench/peer --silent lint
"$(dirname "$HOOKWAX_BIN")/hookwax-bench" --scale 0.002

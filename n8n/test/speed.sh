#!/usr/bin/env bash
# Measures the node against hand-built workflows. Run it from the repository's root.
set -euo pipefail
. scripts/lib.sh
. n8n/test/install-n8n.sh

need_n8n
if [ -z "${HOOKWAX_BIN:-}" ]; then
  cargo build --release --locked --package hookwax
  export HOOKWAX_BIN=$PWD/target/release/hookwax
fi
HOOKWAX_TEST_DIR=$(mktemp -d)
export HOOKWAX_TEST_DIR
trap 'rm -rf "$HOOKWAX_TEST_DIR"' EXIT

cd n8n
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
npm run --silent build >/dev/null
node test/speed.mjs

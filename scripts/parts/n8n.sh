#!/usr/bin/env bash
# The n8n node: lints and builds it, then runs it and its workflows in a real n8n.
set -euo pipefail
. scripts/lib.sh
. n8n/test/install-n8n.sh

need_n8n
need_apt chromium chromium

HOOKWAX_TEST_DIR=$(mktemp -d)
export HOOKWAX_TEST_DIR
finish() {
  [ $? = 0 ] || tail -n 40 "$HOOKWAX_TEST_DIR"/*/*.log || true
  rm -rf "$HOOKWAX_TEST_DIR"
}
trap finish EXIT

cd n8n
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
npm run --silent lint
CI=true npm run --silent build
# One process, so that the files share one n8n.
node --test --test-isolation=none --test-reporter=spec test/*.test.mjs

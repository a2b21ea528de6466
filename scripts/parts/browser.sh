#!/usr/bin/env bash
# The dashboard and the portal: lints their script and styles, then uses them in a real Chromium.
set -euo pipefail
. scripts/lib.sh

need_node24
need_apt chromium-headless-shell chromium-headless-shell || need_apt chromium chromium
need_apt curl curl

cd browser
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
npm run --silent lint
npm run --silent test

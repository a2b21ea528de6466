#!/usr/bin/env bash
# Holds Hookwax's Standard Webhooks against that project's own libraries, in both directions.
set -euo pipefail
. scripts/lib.sh

VERSION=1.4.2
TOOLS=$CACHE/standard-webhooks

need_node24
python3 -c 'import ensurepip' 2>/dev/null || need_apt venv-is-missing python3-venv
[ -x "$TOOLS/bin/pip" ] || python3 -m venv "$TOOLS"
"$TOOLS/bin/pip" install -q --disable-pip-version-check "standardwebhooks==$VERSION" ruff==0.17.8
npm install --silent --prefix "$TOOLS" --prefer-offline --ignore-scripts --no-audit --no-fund \
  "standardwebhooks@$VERSION" prettier@3.10.3

cd scripts/parts/standard-webhooks
"$TOOLS/bin/ruff" format --no-cache --check --line-length 100
"$TOOLS/bin/ruff" check --no-cache --line-length 100
"$TOOLS/node_modules/.bin/prettier" --check --single-quote --print-width 100 library.cjs
NODE_PATH=$TOOLS/node_modules "$TOOLS/bin/python" -B -m unittest "$@"

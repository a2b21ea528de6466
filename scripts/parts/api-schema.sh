#!/usr/bin/env bash
# Sends generated requests to a real server: no 5xx, and no answer that differs from /openapi.json.
set -euo pipefail
. scripts/lib.sh

TOOLS=$CACHE/api-schema
HOOKS=$PWD/scripts/parts/api-schema/hooks.py

python3 -c 'import ensurepip' 2>/dev/null || need_apt venv-is-missing python3-venv
[ -x "$TOOLS/bin/pip" ] || python3 -m venv "$TOOLS"
"$TOOLS/bin/pip" install -q --disable-pip-version-check \
  schemathesis==4.32.5 hypothesis==6.179.0 ruff==0.17.8
"$TOOLS/bin/ruff" format --no-cache --check --line-length 100 "$HOOKS"
"$TOOLS/bin/ruff" check --no-cache --line-length 100 "$HOOKS"

cd "$(mktemp -d)"
trap 'kill $(jobs -p); wait; rm -rf "$PWD"' EXIT

"$HOOKWAX_BIN" listen --listen 127.0.0.1:0 >listen.log 2>&1 &
"$HOOKWAX_BIN" serve --listen 127.0.0.1:0 --allow-network 127.0.0.1/32 --disk-reserve 1MiB \
  >serve.log 2>&1 &
receiver=$(url_in listen.log)
server=$(url_in serve.log)

RECEIVER_URL=$receiver SCHEMATHESIS_HOOKS=$HOOKS PYTHONDONTWRITEBYTECODE=1 PYTHONHASHSEED=0 \
  "$TOOLS/bin/schemathesis" run "$server/openapi.json" \
  --header "Authorization: Bearer $(cat hookwax-data/api-key)" \
  --checks not_a_server_error,status_code_conformance,content_type_conformance \
  --checks response_headers_conformance,response_schema_conformance \
  --phases examples,coverage,fuzzing --seed 8470 --max-examples 20 --generation-database none \
  --suppress-health-check all --request-timeout 90 --max-redirects 0 --warnings off "$@"

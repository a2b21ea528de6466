#!/usr/bin/env bash
# Lints the GitHub workflows, the Compose files and the systemd unit.
set -euo pipefail
. scripts/lib.sh

need_apt shellcheck shellcheck
need_conda actionlint
actionlint .github/workflows/*.yml

need_conda docker-compose
for file in compose.yaml deploy/compose.cluster.yaml; do
  HOOKWAX_API_KEY=key HOOKWAX_MASTER_KEY=key POSTGRES_PASSWORD=password \
    docker-compose --file "$file" config --quiet
done

need_apt systemd-analyze systemd
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
sed "s|/usr/local/bin/hookwax|$HOOKWAX_BIN|" deploy/hookwax.service >"$work/hookwax.service"
# A misspelt key is only a warning, so any word about this unit is a failure.
findings=$(systemd-analyze verify "$work/hookwax.service" 2>&1) || { echo "$findings" && exit 1; }
if grep hookwax <<<"$findings"; then exit 1; fi

#!/usr/bin/env bash
# Checks the Prometheus alert rules, and runs them against made-up series.
set -euo pipefail
. scripts/lib.sh

# Unpacked and not installed, because installing would start a Prometheus server.
export PATH=$PATH:$CACHE/prometheus/usr/bin
if ! command -v promtool >/dev/null; then
  as_root apt-get update -qq
  package=prometheus
  # Newer releases of Debian have moved promtool to a package of its own.
  if [ -n "$(apt-cache search --names-only '^promtool$')" ]; then package=promtool; fi
  mkdir -p "$CACHE/prometheus"
  (cd "$CACHE/prometheus" && apt-get download -qq "$package" && dpkg -x ./*.deb . && rm ./*.deb)
fi

promtool check rules deploy/prometheus-alerts.yml
promtool test rules deploy/prometheus-alerts.test.yml

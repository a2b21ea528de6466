#!/usr/bin/env bash
# Holds the Rust dependencies to deny.toml: their licences, their sources, and duplicates.
set -euo pipefail
. scripts/lib.sh

need_conda cargo-deny
cargo-deny --locked check --hide-inclusion-graph licenses bans sources

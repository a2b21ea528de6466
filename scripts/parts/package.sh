#!/usr/bin/env bash
# Installs Hookwax outside the checkout, from a git URL and from the packaged crates, and uses each.
set -euo pipefail
. scripts/lib.sh

need_apt curl curl
need_apt git git
work=$(mktemp -d)
trap 'jobs -p | xargs -r kill; rm -rf "$work"' EXIT

# A repository of its own, so that what is not yet committed is checked too.
git init -q --bare "$work/hookwax.git"
snapshot=(git --git-dir "$work/hookwax.git" --work-tree . -c user.name=test -c user.email=test@localhost)
"${snapshot[@]}" add --all
"${snapshot[@]}" commit -q --no-gpg-sign -m Snapshot
git clone -q "$work/hookwax.git" "$work/clone"

# With the tests' folder, profile and features, only Hookwax's own crates need compiling.
export CARGO_BUILD_BUILD_DIR=${CARGO_TARGET_DIR:-$PWD/target}
export CARGO_TARGET_DIR=$work/target
install=(cargo install --quiet --locked --debug --features tokio/test-util
  --config profile.dev.debug=false
  --config profile.dev.package.libsqlite3-sys.opt-level=2
  --config profile.dev.package.ring.opt-level=2)

from_git() {
  "${install[@]}" --root "$work/from_git" --git "file://$work/hookwax.git" hookwax
}

from_crates() {
  local archive folder patches=()
  (cd clone && CARGO_BUILD_BUILD_DIR=$work/target cargo package --quiet --locked --no-verify \
    --workspace --exclude hookwax-bench)
  for archive in target/package/*.crate; do
    tar -xzf "$archive"
    folder=$(basename "$archive" .crate)
    cmp "$folder/LICENSE" clone/LICENSE
    [ "${folder%-*}" = hookwax ] ||
      patches+=(--config "patch.crates-io.${folder%-*}.path='$work/$folder'")
  done
  rm -rf clone
  # The lock file expects these crates on crates.io, for which their folders stand in.
  sed -i '/^name = "hookwax-/,/^$/{/^source = /d;/^checksum = /d}' hookwax-[0-9]*/Cargo.lock
  "${install[@]}" --root "$work/from_crates" "${patches[@]}" --path hookwax-[0-9]*
}

# Delivers an event and loads the dashboard, with nothing but the program on its PATH.
use() {
  local alone=(env -i "PATH=$PWD/bin" hookwax) server page assets asset pids=()
  "${alone[@]}" serve --dev --listen 127.0.0.1:0 >server.log 2>&1 &
  pids+=($!)
  "${alone[@]}" listen --secret dev-secret --listen 127.0.0.1:0 >listen.log 2>&1 &
  pids+=($!)
  server=$(url_in server.log)
  "${alone[@]}" endpoint create --server "$server" "$(url_in listen.log)/hook" --secret dev-secret
  "${alone[@]}" send --server "$server" --type invoice.paid --id INV-1 --data '{}'
  eventually grep -q ' verified .*INV-1' listen.log

  page=$(curl -fsSL --noproxy '*' "$server/")
  assets=$(grep -oP '(href|src)="\Kassets/[^"]+' <<<"$page")
  for asset in $assets; do curl -fsS --noproxy '*' -o asset "$server/$asset" && [ -s asset ] || return; done
  kill "${pids[@]}"
  wait "${pids[@]}"
}

for way in from_git from_crates; do
  cd "$work"
  "$way"
  cd "$way"
  use
  echo "installed and used: $way"
done

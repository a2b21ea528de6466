# shellcheck shell=bash
# Installs the n8n that the tests run. Source it after scripts/lib.sh.

N8N_VERSION=2.40.7
# n8n has no lock file. This keeps newer releases of its dependencies out.
N8N_DEPENDENCIES_BEFORE=2027-01-04

# need_n8n: installs the pinned n8n once, and names its command in $N8N_BIN.
need_n8n() {
  local dir=$CACHE/n8n-$N8N_VERSION node=$CACHE/node24
  need_node24
  if [ ! -e "$dir/installed" ]; then
    need_apt g++ g++
    need_apt make make
    rm -rf "$dir"
    mkdir -p "$dir"
    echo '{"private":true}' >"$dir/package.json"
    # Install scripts would download binaries. Only SQLite needs one, so it is built here.
    (cd "$dir" && npm install --ignore-scripts --no-audit --no-fund --loglevel=error \
      --before="$N8N_DEPENDENCIES_BEFORE" "n8n@$N8N_VERSION") || return
    (cd "$dir/node_modules/sqlite3" &&
      node "$node/lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js" rebuild --silent \
        --nodedir="$node" --sqlite="$node") || return
    touch "$dir/installed"
  fi
  export N8N_BIN=$dir/node_modules/n8n/bin/n8n
}

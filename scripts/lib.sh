# shellcheck shell=bash
# Shared by scripts/test and its parts: installs what a fresh Debian or Ubuntu machine lacks.

CACHE=${HOOKWAX_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hookwax}
mkdir -p "$CACHE"

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need_apt COMMAND PACKAGE...: installs the packages unless the command is there.
need_apt() {
  PATH=$PATH:/usr/sbin command -v "$1" >/dev/null && return
  shift
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# n8n needs Node.js 24, which Debian does not ship, so it comes from conda-forge.
need_node24() {
  if [ ! -x "$CACHE/node24/bin/node" ]; then
    if ! command -v micromamba >/dev/null; then
      echo "Node.js 24 is installed with micromamba, which is not on PATH: see mamba.readthedocs.io" >&2
      return 1
    fi
    micromamba create -q -y -p "$CACHE/node24" -c conda-forge 'nodejs=24'
  fi
  export PATH=$CACHE/node24/bin:$PATH
}

# Prints the folder of the newest installed PostgreSQL's server programs.
pg_bindir() {
  compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need_apt initdb-is-missing postgresql >&2
  printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1
}

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# PostgreSQL refuses to run as root.
as_postgres() {
  if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

# start_services: starts PostgreSQL and Redis on loopback, in a new folder named by $SERVICES.
start_services() {
  local bin port
  bin=$(pg_bindir)
  need_apt redis-server redis-server
  SERVICES=$(mktemp -d)
  chmod 777 "$SERVICES"
  port=$(free_port)
  as_postgres "$bin/initdb" --no-sync -E UTF8 --locale=C.UTF-8 -A trust -U postgres -D "$SERVICES/postgres" >/dev/null
  as_postgres "$bin/pg_ctl" -s -w -D "$SERVICES/postgres" -l "$SERVICES/postgres.log" start \
    -o "-p $port -k $SERVICES -c listen_addresses=127.0.0.1 -c max_connections=400"
  export HOOKWAX_TEST_POSTGRES_URL=postgres://postgres@127.0.0.1:$port/postgres
  port=$(free_port)
  redis-server --port "$port" --bind 127.0.0.1 --save '' --dir "$SERVICES" --daemonize yes \
    --pidfile "$SERVICES/redis.pid" >/dev/null
  export HOOKWAX_TEST_REDIS_URL=redis://127.0.0.1:$port
}

stop_services() {
  as_postgres "$(pg_bindir)/pg_ctl" -s -D "$SERVICES/postgres" -m immediate stop
  kill "$(cat "$SERVICES/redis.pid")"
  rm -rf "$SERVICES"
}

# nginx and the hand-built peer, which the benchmark measures beside Hookwax.
need_bench_tools() {
  need_apt nginx nginx-light
  need_node24
  export PATH=$PATH:/usr/sbin
  npm ci --prefix bench/peer --ignore-scripts --no-audit --no-fund --silent
}

# eventually COMMAND...: repeats the command until it succeeds, for about two minutes.
eventually() {
  for _ in {1..1200}; do
    "$@" && return
    sleep 0.1
  done
  echo "gave up waiting for: $*" >&2
  return 1
}

# url_in LOG: waits until the program that writes this log listens, and prints its URL.
url_in() {
  eventually grep -qs 'listening on http' "$1" && sed -n 's/.*listening on //p' "$1" | head -n 1
}

# need_conda NAME: puts a program that Debian does not ship on PATH, from conda-forge.
need_conda() {
  [ -x "$CACHE/$1/bin/$1" ] || micromamba create -q -y -p "$CACHE/$1" -c conda-forge "$1"
  export PATH=$PATH:$CACHE/$1/bin
}

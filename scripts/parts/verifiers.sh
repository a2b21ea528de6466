#!/usr/bin/env bash
# For each verifier: lints it, runs the shared vectors, then runs `hookwax check` against its examples.
# Arguments pick languages: node, python, go, php, java.
set -euo pipefail
. scripts/lib.sh

ROOT=$PWD/verifiers
WORK=$(mktemp -d)
DATABASE=verifiers_$$
SECRET=whsec_dGhlLXNlY29uZC1vZi10d28=
server=

sql() { "$(pg_bindir)/psql" -Xq "$HOOKWAX_TEST_POSTGRES_URL" -c "$1"; }

stop_server() {
  [ -z "$server" ] || { kill "$server" || true; wait "$server" || true; } 2>/dev/null
  server=
}

clean_up() {
  stop_server
  sql "DROP DATABASE IF EXISTS $DATABASE WITH (FORCE)"
  rm -rf "$WORK"
}

fail() {
  echo "$1" >&2
  cat "$WORK/check" "$WORK/out" "$WORK/err" >&2
  exit 1
}

# eventually COMMAND...: waits up to two minutes for it to succeed, while the server lives.
eventually() {
  local deadline=$((SECONDS + 120))
  until "$@"; do
    kill -0 "$server" 2>/dev/null || fail "the example exited"
    [ $SECONDS -lt $deadline ] || fail "gave up waiting for: $*"
    sleep 0.1
  done
}

handled() { grep '^handled ' "$WORK/out" | sort; }
# The check has seven events that a correct receiver accepts, however often each is sent.
handled_all() { [ "$(handled | uniq | wc -l)" -ge 7 ]; }

# example NAME COMMAND...: starts the command, with its port in $PORT and in place of {port}.
example() {
  local name=$1 port url
  shift
  port=$(free_port)
  url=http://127.0.0.1:$port/webhooks
  : >"$WORK/check"
  PORT=$port "${@//\{port\}/$port}" >"$WORK/out" 2>"$WORK/err" &
  server=$!
  eventually curl -s --noproxy '*' -o /dev/null "$url"

  "$HOOKWAX_BIN" check "$url" --secret "$SECRET" --strict --timeout 60s >"$WORK/check" 2>&1 ||
    fail "$name fails hookwax check"
  eventually handled_all
  [ "$(handled | wc -l)" = 7 ] || fail "$name did some work twice, or work that it should have refused"
  [ "$(curl -s --noproxy '*' -o /dev/null -w '%{http_code}' -H 'Content-Type: application/json' \
    --data-binary "@$WORK/oversized" "$url")" = 413 ] || fail "$name does not refuse an oversized body"
  stop_server
  echo "$name passes hookwax check --strict"
}

# Prettier formats the Java too.
need_npm_packages() {
  need_node24
  cmp -s "$ROOT"/node/{package-lock.json,node_modules/.installed} && return
  (cd "$ROOT/node" && npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json node_modules/.installed)
}

test_node() {
  need_npm_packages
  cd "$ROOT/node"
  npm run --silent lint
  npm run --silent test
  example Express node examples/express.ts
  example Fetch node examples/fetch.ts
  example "Node.js inbox" node examples/inbox.ts
}

test_python() {
  local bin=$CACHE/verifiers-python/bin
  cd "$ROOT/python"
  python3 -c 'import ensurepip' 2>/dev/null || need_apt venv-is-missing python3-venv
  [ -x "$bin/pip" ] || python3 -m venv "$CACHE/verifiers-python"
  "$bin/pip" install -q --disable-pip-version-check -r requirements.txt
  "$bin/ruff" format --no-cache --check
  "$bin/ruff" check --no-cache
  "$bin/mypy" --strict --cache-dir "$CACHE/verifiers-mypy" hookwax.py examples
  "$bin/python" -m unittest -q
  example FastAPI "$bin/uvicorn" examples.fastapi_app:app --port '{port}' --no-access-log
  example Flask "$bin/flask" --app examples.flask_app run --port '{port}'
  example Django "$bin/python" -m django runserver '127.0.0.1:{port}' --noreload --settings examples.django_app
  example "Python inbox" "$bin/flask" --app examples.inbox run --port '{port}'
}

test_go() {
  need_apt go golang-go
  need_apt go-staticcheck go-staticcheck
  [ -d /usr/share/gocode/src/github.com/lib/pq ] || need_apt pq-is-missing golang-github-lib-pq-dev
  # Debian ships Go libraries as a GOPATH, so the module is built inside one.
  local -x GO111MODULE=off GOPATH=$WORK/go:/usr/share/gocode CGO_ENABLED=0 GOFLAGS=-trimpath
  mkdir -p "$WORK/go/src/example.com"
  cp "$ROOT/vectors.json" "$WORK/go/src/example.com"
  cp -r "$ROOT/go" "$WORK/go/src/example.com/receiver"
  cd "$WORK/go/src/example.com/receiver"
  gofmt -d . | diff /dev/null -
  go vet ./...
  go-staticcheck ./...
  go test ./hookwax
  go build -o "$WORK/go-example" ./example
  example Go "$WORK/go-example"
}

test_php() {
  need_apt php php-cli
  need_apt phpcs php-codesniffer
  php -r 'exit((int) !extension_loaded("redis"));' || need_apt phpredis-is-missing php-redis
  cd "$ROOT/php"
  phpcs -q
  php test.php
  example PHP php -S '127.0.0.1:{port}' example.php
}

test_java() {
  local jars=/usr/share/java
  need_npm_packages
  need_apt javac default-jdk-headless
  need_apt checkstyle checkstyle
  [ -e $jars/gson.jar ] || need_apt gson-is-missing libgoogle-gson-java
  [ -e $jars/postgresql.jar ] || need_apt jdbc-is-missing libpostgresql-jdbc-java
  cd "$ROOT/node"
  npx prettier --check --plugin prettier-plugin-java ../java/*.java
  cd "$ROOT/java"
  checkstyle -c checkstyle.xml ./*.java
  javac -Xlint:all -Werror -cp $jars/gson.jar -d "$WORK/java" ./*.java
  java -cp "$WORK/java:$jars/gson.jar" HookwaxTest ../vectors.json
  example Java java -cp "$WORK/java:$jars/postgresql.jar" Example
}

need_apt curl curl
trap clean_up EXIT
sql "CREATE DATABASE $DATABASE"
head -c $((2 * 1024 * 1024 + 1)) /dev/zero >"$WORK/oversized"

postgres=${HOOKWAX_TEST_POSTGRES_URL%/*}
user=${postgres#*//}
export WEBHOOK_SECRETS=the-first-secret,$SECRET ALLOW_HTTP=1 REDIS_URL=$HOOKWAX_TEST_REDIS_URL
export DATABASE_URL="$postgres/$DATABASE?sslmode=disable"
export JDBC_URL="jdbc:postgresql://${postgres#*@}/$DATABASE?user=${user%@*}"

[ $# -gt 0 ] || set -- node python go php java
for language; do "test_$language"; done

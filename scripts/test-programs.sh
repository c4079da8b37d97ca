#!/bin/sh
# Get the programs that the tests cannot find: PostgreSQL, Redis, Chromium and small tools.
# With --firefox, that browser instead.
set -eu

missing=$(.venv/bin/python -m tests.support.programs "$@")
[ -n "$missing" ] || exit 0
echo "Installing for the tests: $missing"

if command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $missing fonts-dejavu-core
elif command -v apt-get >/dev/null; then
    scripts/unpack-packages.sh "$PWD/.venv/programs" $missing fonts-dejavu-core
elif command -v brew >/dev/null; then
    brew install $(echo "$missing" | sed 's/redis-server/redis/; s/chromium-headless-shell/google-chrome/; s/-esr//')
fi

missing=$(.venv/bin/python -m tests.support.programs "$@")
if [ -n "$missing" ]; then
    echo "Install these, put them on PATH, and run this again: $missing" >&2
    exit 1
fi

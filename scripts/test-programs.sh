#!/bin/sh
# Install the programs that the tests cannot find: PostgreSQL, Redis, Chromium and small tools.
set -eu

missing=$(.venv/bin/python -m tests.support.programs)
[ -n "$missing" ] || exit 0
echo "Installing for the tests: $missing"

if command -v apt-get >/dev/null && { [ "$(id -u)" = 0 ] || command -v sudo >/dev/null; }; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $missing fonts-dejavu-core
elif command -v brew >/dev/null; then
    brew install $(echo "$missing" | sed 's/redis-server/redis/; s/chromium/google-chrome/')
else
    echo "Neither apt-get with root's rights nor Homebrew is here." >&2
    echo "Put these on PATH, then run this again: $missing" >&2
    exit 1
fi

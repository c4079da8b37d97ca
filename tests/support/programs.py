"""Finding the programs that the tests run. As a script, it names the packages that are missing."""

import os
import shutil
import sys
from functools import partial
from pathlib import Path

BROWSERS = (
    "chromium-headless-shell",  # It opens a page in a second less than the whole browser does.
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
FIREFOXES = ("firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox")
QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]

# Where `make test` puts them for a user who is not root.
if (_unpacked := Path(sys.prefix, "programs", "bin")).exists():
    os.environ["PATH"] += f"{os.pathsep}{_unpacked}"
    # Playwright's own Node needs a library that such a machine may lack.
    os.environ.setdefault("PLAYWRIGHT_NODEJS_PATH", shutil.which("node") or "")


def postgres_folder():
    """Debian keeps the server's programs off PATH."""
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([*map(str, versions), os.environ["PATH"]]))
    return Path(initdb).resolve().parent if initdb else None


def redis_server():
    return shutil.which("redis-server") or shutil.which("valkey-server")


def chromium():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


def firefox():
    return next(filter(None, map(shutil.which, FIREFOXES)), None)


if __name__ == "__main__":
    finders = {"postgresql": postgres_folder, "redis-server": redis_server}
    finders |= {FIREFOXES[0]: firefox} if "--firefox" in sys.argv else {BROWSERS[0]: chromium}
    finders |= {name: partial(shutil.which, name) for name in ("curl", "jq")}
    finders["procps"] = partial(shutil.which, "pgrep")
    print(*(package for package, find in finders.items() if not find()))

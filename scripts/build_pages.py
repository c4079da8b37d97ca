"""Hatchling hook: a wheel carries the built pages, so that installing it needs no Node."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildPages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return  # `make setup` builds them, and again whenever they change.
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError(
                "Building pathal from source needs Node.js 20.19 or later, with npm."
            )
        frontend = Path(self.root, "frontend")
        if not (frontend / "node_modules").exists():
            subprocess.run([npm, "ci", "--no-audit", "--no-fund"], cwd=frontend, check=True)
        subprocess.run([npm, "run", "build"], cwd=frontend, check=True)

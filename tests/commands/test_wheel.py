"""A wheel, built from the sources and installed elsewhere, does the main job on its own."""

import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support import stack as stacks
from tests.support.images import write_cohort

ROOT = Path(__file__).parents[2]
SOURCES = ("alembic", "backend", "frontend", "scripts", "worker")
BUILT = shutil.ignore_patterns("node_modules", "static", "__pycache__", "*.gen.ts", "openapi.json")


def pip(*arguments):
    done = subprocess.run([sys.executable, "-m", "pip", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_an_installed_wheel_has_its_pages_and_migrations(tmp_path, monkeypatch):
    # From a copy, because a build replaces the pages that other tests are being served.
    source, target = tmp_path / "the source", tmp_path / "environment"
    for folder in SOURCES:
        shutil.copytree(ROOT / folder, source / folder, ignore=BUILT)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    (source / "frontend/node_modules").symlink_to(ROOT / "frontend/node_modules")
    pip("wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)

    venv.create(target, symlinks=True)
    python = target / "bin/python"
    pip("--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    # The dependencies are borrowed. The editable install is not, since its own .pth is not read.
    [packages] = target.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    where = [python, "-c", "import pathal_worker; print(pathal_worker.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(packages))

    monkeypatch.setattr(stacks, "PATHAL", [target / "bin/pathal"])
    monkeypatch.delenv("PATHAL_STATIC_FOLDER", raising=False)
    migrated = stacks.run_pathal(stacks.environment(home=tmp_path / "home"), "migrate")
    assert "up to date" in migrated.stdout
    with stacks.running_stack(tmp_path) as stack:
        page = stack.http.get("/projects/study/grade", headers={"Accept": "text/html"}).text
        assert stack.http.get(re.search(r'src="(/assets/[^"]+)"', page)[1]).is_success
        study = stack.project()
        study.import_rows(stack.slides, write_cohort(stack.slides, 24), labelled=12)
        assert study.run_round()["has_model"]
        assert study.grade_queue(study.member("reader-1"))
        assert study.admin.send("GET", "report").is_success

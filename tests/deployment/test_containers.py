"""What can be checked of the image and of its services without running Docker."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

from pathal.cli.checks import examine
from pathal.core.settings import Settings
from pathal.platform.columns import now
from pathal.platform.database import Database
from pathal.platform.jobs.attempt import worker_name
from pathal.platform.models.jobs import Worker

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
STAGES = re.split("^FROM ", (ROOT / "Dockerfile").read_text(), flags=re.MULTILINE)


def test_one_service_builds_the_image_and_the_others_wait_for_it_and_pull_nothing():
    [builder] = [name for name, service in SERVICES.items() if "build" in service]
    users = [each for each in SERVICES.values() if each["image"] == SERVICES[builder]["image"]]
    users.remove(SERVICES[builder])
    assert users
    assert all(each["pull_policy"] == "never" and builder in each["depends_on"] for each in users)


def test_a_workers_health_check_passes_only_for_a_worker_in_its_own_container(tmp_path):
    settings = Settings(home=tmp_path)
    check = SERVICES["worker"]["healthcheck"]["test"][-1]
    for name, healthy in (("another-container:7", False), (worker_name(), True)):
        with Database.open(settings).transaction() as session:
            session.add(Worker(name=name, seen_at=now()))
        [finding] = examine(settings, [check])
        assert (finding.fix is None) == healthy


def test_the_stage_that_installs_has_a_compiler_and_makes_a_wheel_with_the_licence(tmp_path):
    [stage] = [each for each in STAGES if "pip install" in each]
    assert re.search(r"apt-get install .* g\+\+", stage)
    for names in re.findall(r"^COPY ([^-].*) \S+$", stage, re.MULTILINE):
        for name in names.split():
            (shutil.copytree if name.endswith("/") else shutil.copy)(ROOT / name, tmp_path / name)
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build, cwd=tmp_path, env=os.environ | {"HATCH_BUILD_NO_HOOKS": "1"}, check=True)
    [wheel] = tmp_path.glob("dist/*.whl")
    assert any(name.endswith("/licenses/LICENSE") for name in zipfile.ZipFile(wheel).namelist())

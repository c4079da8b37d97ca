"""The commands in the manual are run as they stand there."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from pathal.cli import app
from tests.support.images import write_cohort, write_manifest
from tests.support.stack import running_stack

CLI = get_command(app)
ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("the manual")) as stack:
        rows = write_cohort(stack.slides)
        rows[0]["label"] = rows[3]["label"] = "high"
        listed = rows[:45] + [row | {"label": ""} for row in rows[45:]]
        write_manifest(stack.slides / "cohort.csv", listed)
        yield stack


@pytest.mark.parametrize(
    ("page", "made"),
    [
        ("rest.md", {"slide.jpg", "labels.csv", "report.html", "model.safetensors"}),
        ("cli.md", {"labels.xlsx", "report.html", "grades.csv", "study.zip"}),
    ],
)
def test_a_walk_through_works(stack, tmp_path, page, made):
    assert shutil.which("jq"), "jq is not installed. `make test` installs it."
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL))
    env = stack.env | {"URL": stack.url, "SLIDES": str(stack.slides), "no_proxy": "127.0.0.1"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(
        command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    assert {file.name for file in tmp_path.iterdir() if file.stat().st_size} == made


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_that_a_page_names_exists(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"(?:^|`|\$\(|bin/)pathal ([a-z][^`\n)]*)", text, re.MULTILINE):
        if line.split()[0] in CLI.commands or "--" in line:
            command = CLI
            for word in line.split():
                command = getattr(command, "commands", {}).get(word, command)
            known = {name for each in command.params for name in each.opts + each.secondary_opts}
            assert set(re.findall(r" (--[a-z0-9-]+)", line)) <= known | {"--help"}, line

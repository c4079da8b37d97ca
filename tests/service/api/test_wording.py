"""What can reach a browser is in the user's words, and asks nothing that needs a terminal."""

import ast
import re
from pathlib import Path

import pytest

from pathal.core.errors import PathalError
from tests.support.accounts import sign_in
from tests.support.commands import on_sqlite_only, run_command
from tests.support.images import write_cohort

ROOT = Path(__file__).parents[3]
NEEDS_A_TERMINAL = re.compile(r"(?<![\w-])--[a-z]+|\b(PATHAL|HF)_[A-Z]|(`|<Code>)pathal ")
# Only commands, a starting server or a downloaded file show their messages.
ONLY_AT_A_TERMINAL = """cli/ simulation/ synthetic/ routes/demo.py routes/single_sign_on.py
    manifests/parsing.py dashboard/status.py platform/database.py platform/backup.py
    reports/model_card.py reports/exports.py core/settings.py core/mail_server.py"""
# The next step's command, which no page shows, and the recipe for mounting a bucket.
MEANT_FOR_A_TERMINAL = re.compile(r"^[a-z ]+ (\{\}|NAME) --|`rclone mount")


def messages(source):
    """Its sentences, but for documentation and for errors' hints."""
    nodes = list(ast.walk(ast.parse(source)))
    unseen = [node.value for node in nodes if isinstance(node, ast.Expr)]
    unseen = [node for node in unseen if isinstance(node, ast.Constant)]
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg in ("hint", "description"):
            unseen += ast.walk(node.value)
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in unseen)
    return [text for text in texts if isinstance(text, str) and " " in text]


def test_no_message_for_the_browser_names_a_flag_a_variable_or_a_command():
    sources = [*ROOT.glob("backend/**/*.py"), *ROOT.glob("worker/**/*.py")]
    found = [
        (path.name, text)
        for path in sources
        if not any(
            f"/{part}" in f"/{path.relative_to(ROOT)}" for part in ONLY_AT_A_TERMINAL.split()
        )
        for text in messages(path.read_text())
        if not MEANT_FOR_A_TERMINAL.search(text)
    ]
    for path in ROOT.glob("frontend/src/**/*.tsx"):
        found += [
            (path.name, line)
            for line in path.read_text().splitlines()
            if not re.search(r"""["(]--|/\*""", line)  # Styles and comments.
        ]
    assert [(name, text) for name, text in found if NEEDS_A_TERMINAL.search(text)] == []


@on_sqlite_only
def test_a_value_that_is_refused_is_named_in_words(lab):
    admin = lab.project().admin
    sign_in(lab.http, "admin")
    for method, path, body, detail in [
        ("PUT", "encoding", {"patch_mpp": -1}, "Microns per pixel must be at least 0.1."),
        ("PATCH", "options", {"test_share": 0.6}, "Test share must be at most 50%."),
        (
            "PATCH",
            "options",
            {"readings_per_slide": 1.5},
            "Readings per slide must be a whole number.",
        ),
        ("POST", "rounds", {"noisy": 1.5}, "To flag for review: give a whole number of slides"),
        ("POST", "rounds", {"engine": "x"}, "Engine must be 'frozen' or 'finetune'."),
        ("POST", "members", {"name": "a\tb"}, "Role is missing. Name has a character that"),
        (
            "POST",
            "members",
            {"name": "a" * 1001, "role": "admin"},
            "Name can have at most 1,000 characters.",
        ),
        ("GET", "slides?patient_id=x", None, "Patient id must be a whole number."),
    ]:
        refusal = lab.http.request(method, f"/api/v1/projects/study/{path}", json=body)
        assert refusal.json()["detail"].startswith(detail)
    # A program is told the field's own name.
    refusal = admin.refusal("POST", "rounds", {"recipe": {"epochs": 0}, "sead": 1})[1]
    assert refusal == "recipe.epochs must be at least 1. There is no field 'sead'."


@on_sqlite_only
def test_a_flag_is_suggested_to_the_command_and_not_kept_with_its_job(lab, settings, folder):
    study = lab.project()
    write_cohort(folder, 1)
    (folder / "cohort.csv").write_text("thing,label\nslide-000.png,low\n")
    with pytest.raises(PathalError) as refusal:
        run_command(settings, "import", "study", folder, "--manifest", folder / "cohort.csv")
    assert "--column file=" in refusal.value.with_hint()
    [job] = study.admin.items("jobs")
    assert ("no column of file names" in job["error"], "--" in job["error"]) == (True, False)

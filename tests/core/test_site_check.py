import json

import numpy as np
import pytest
from typer.testing import CliRunner

from pathal.cli import app


@pytest.mark.parametrize(("share", "expected"), [(0.86, 0.86), (0.5, 0.5), (None, None)])
def test_an_audit_says_how_well_the_site_alone_predicts(tmp_path, monkeypatch, share, expected):
    monkeypatch.setenv("PATHAL_HOME", str(tmp_path / "home"))
    rng = np.random.default_rng(0)
    site = np.arange(200) % 2
    labels = np.where(rng.random(200) < (share or 0.5), site, 1 - site)
    rows = [f"s{row},{'ab'[labels[row]]},{site[row] if share else ''}" for row in range(200)]
    (tmp_path / "m.csv").write_text("\n".join(["file,label,site", *rows]))
    rows = [f"s{row},{site[row] + rng.normal() / 9},{rng.normal()}" for row in range(200)]
    (tmp_path / "f.csv").write_text("\n".join(["slide_id,f0,f1", *rows]))
    monkeypatch.chdir(tmp_path)
    command = "audit m.csv --features f.csv --out a.csv --json"
    found = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert found["site_only"] == pytest.approx(expected, abs=0.07)
    assert any("site alone" in note for note in found["notes"]) == (share == 0.86)

import pytest

from pathal.core.errors import PathalError
from tests.encoding.test_choosing import HUGE, download
from tests.support.commands import on_sqlite_only, run_plain_command
from tests.support.images import write_cohort, write_manifest

pytestmark = on_sqlite_only


def test_a_project_takes_a_presets_folder_as_that_preset_and_another_model_only_with_a_scale(
    lab, tmp_path
):
    admin, folder = lab.project().admin, download(tmp_path / "Virchow2", HUGE)
    chosen = admin.call("PUT", "encoding", {"encoder": str(folder)})["encoding"]
    assert (chosen["encoder"], chosen["patch_mpp"]) == (f"virchow2@{folder}", 0.5)

    unscaled = {"encoder": "owner/model"}
    assert "State the scale" in admin.refusal("PUT", "encoding", unscaled)[1]
    new = {"name": "other", "labels": "a,b", "encoding": unscaled}
    assert "State the scale" in lab.user("owner").refusal("POST", "/projects", new)[1]
    assert admin.call("PUT", "encoding", unscaled | {"patch_mpp": 2})["encoding"]["patch_mpp"] == 2


@pytest.mark.parametrize("command", ["audit", "simulate"])
def test_so_do_the_commands_that_need_no_project(settings, folder, tmp_path, command):
    write_manifest(folder / "cohort.csv", write_cohort(folder, 3))
    call = [command, folder / "cohort.csv", "--out", tmp_path / "out.csv", "--encoder", "/models/a"]
    with pytest.raises(PathalError, match="State the scale"):
        run_plain_command(settings, *call)
    with pytest.raises(PathalError, match="not the absolute path of a folder with"):
        run_plain_command(settings, *call, "--patch-mpp", 0.5)

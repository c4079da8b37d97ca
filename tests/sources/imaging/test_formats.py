import hashlib
import os
import shutil

import pytest

from pathal.core.errors import PathalError
from pathal.sources.imaging.formats import content_hash, file_signature, find_slides
from tests.sources.imaging.synthetic_files import tissue, write_dicom_series, write_mrxs

PIXELS = tissue(64, 64)


def found(folder):
    return [path.relative_to(folder).as_posix() for path in find_slides(folder)]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def write_vms(folder):
    touch(folder, "a.jpg", "a(1,0).jpg", "a_macro.jpg")
    (folder / "a.vms").write_text(
        "[Virtual Microscope Specimen]\r\n"
        "ImageFile=a.jpg\r\nImageFile(1,0)=a(1,0).jpg\r\nMacroImage=a_macro.jpg\r\n"
    )
    return folder / "a.vms"


def test_slides_are_found_in_every_folder_and_clutter_is_not(tmp_path):
    touch(tmp_path, "b.SVS", "a/c.ome.tiff", "a/d.jpeg", "e.isyntax")
    touch(tmp_path, "._b.SVS", "__MACOSX/b.svs", ".cache/x.png", "manifest.csv", "README")
    assert found(tmp_path) == ["a/c.ome.tiff", "a/d.jpeg", "b.SVS", "e.isyntax"]


def test_linked_folders_are_followed_once(tmp_path):
    touch(tmp_path, "archive/a.svs", "cohort/b.svs")
    (tmp_path / "cohort/more").symlink_to(tmp_path / "archive")
    (tmp_path / "cohort/loop").symlink_to(tmp_path / "cohort")
    assert found(tmp_path / "cohort") == ["b.svs", "more/a.svs"]


def test_a_slide_of_many_files_is_found_once(tmp_path):
    write_mrxs(tmp_path / "m.mrxs", {(0, 0): PIXELS})
    touch(tmp_path, "m/preview.jpg", "other.jpg", "dicom/damaged.dcm")
    write_vms(tmp_path)
    write_dicom_series(tmp_path / "dicom", PIXELS, ["a0.dcm", "a1.dcm"])
    write_dicom_series(tmp_path / "dicom", PIXELS, ["IM0", "IM1"])
    dicom = ["dicom/IM0", "dicom/a0.dcm", "dicom/damaged.dcm"]
    assert found(tmp_path) == ["a.vms", *dicom, "m.mrxs", "other.jpg"]


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(PathalError, match="not a folder"):
        find_slides(tmp_path / "gone")


@pytest.mark.parametrize(
    ("write", "part"),
    [
        (lambda folder: write_mrxs(folder / "m.mrxs", {(0, 0): PIXELS}), "m/Data0000.dat"),
        (lambda folder: write_dicom_series(folder, PIXELS, ["0.dcm", "1.dcm"]), "1.dcm"),
        (write_vms, "a(1,0).jpg"),
    ],
    ids=["mrxs", "dicom", "vms"],
)
@pytest.mark.parametrize("identify", [file_signature, content_hash])
def test_identity_survives_a_move_and_follows_every_part(tmp_path, write, part, identify):
    path = write(tmp_path / "here")
    before = identify(path)
    moved = shutil.copytree(tmp_path / "here", tmp_path / "there")
    write_dicom_series(moved, PIXELS, ["unrelated.dcm"])
    assert identify(moved / path.name) == before
    with (moved / part).open("ab") as file:
        file.write(b"\0\0")
    assert identify(moved / path.name) != before


def test_one_files_hash_is_its_sha256_and_its_signature_follows_its_time(tmp_path):
    touch(tmp_path, "a.svs")
    before = file_signature(tmp_path / "a.svs")
    os.utime(tmp_path / "a.svs", (0, 0))
    assert file_signature(tmp_path / "a.svs") not in (before, "")
    assert file_signature(tmp_path / "gone.svs") == ""
    assert content_hash(tmp_path / "a.svs") == hashlib.sha256(b"a.svs").hexdigest()

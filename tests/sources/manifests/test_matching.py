import pytest

from pathal.sources.manifests.matching import match_to_slides

BARCODE = "TCGA-AB-0001-01Z-00-DX1"
SCAN = f"{BARCODE}.A1B2C3D4-1111-4222-8333-000000000001"
RESCAN = f"{BARCODE}.B1B2C3D4-1111-4222-8333-000000000002"


@pytest.mark.parametrize(
    ("slide", "name"),
    [
        ("slides/a.svs", "a"),
        ("B", "b.svs"),
        ("a.svs", "a.tif"),
        ("a.ome.tif", "a"),
        ("a.ome.tif", "a.ome"),
        ("a.svs", "a_features"),
        (f"download/{SCAN}.svs", BARCODE),
        (BARCODE, SCAN),
        (f"{SCAN}.svs", f"{SCAN}_features"),
    ],
)
def test_a_slide_finds_the_name_that_another_program_gave_it(slide, name):
    matching = match_to_slides([name, "other"], [slide], "features")
    assert (matching.names, matching.spare) == ({slide: name}, ["other"])


@pytest.mark.parametrize(
    ("slide", "name"),
    [("S24.01", "S24"), ("S24.A1", "S24.B1"), (SCAN, RESCAN), ("two/a.svs", "one/a"), ("a", "a_1")],
)
def test_a_slide_never_takes_the_name_of_another(slide, name):
    matching = match_to_slides([name], [slide], "features")
    assert (matching.names, matching.problems) == ({}, {})


def test_a_name_goes_to_one_slide_or_to_none():
    slides = ["one/a.svs", "two/a.svs", "b.svs", "b_features.svs", BARCODE]
    matching = match_to_slides(["a", "b_features", SCAN, RESCAN], slides, "marks")
    assert matching.names == {"b_features.svs": "b_features"}
    assert "marks 'a' fit several slides" in matching.problems["two/a.svs"]
    assert matching.problems.keys() == {"one/a.svs", "two/a.svs", BARCODE}

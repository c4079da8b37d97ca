import json

import numpy as np
import openslide
import pytest
import shapely
from PIL import Image
from typer.testing import CliRunner

from pathal.cli import app
from pathal.core.errors import PathalError
from pathal.sources.manifests import read_cohort
from pathal.sources.manifests.marks import read_marks
from pathal_worker.synthetic.composites import (
    SOURCE_SCHEME,
    gleason_score,
    split_sources,
    write_composites,
)

# Each pattern is one flat colour, so that a composite's pixels show what it is made of.
COLOURS = {0: (0, 0, 0), 3: (255, 0, 0), 4: (0, 255, 0), 5: (0, 0, 255)}


@pytest.fixture
def manifest(tmp_path):
    rows = ["file,label"]
    for name, colour in zip(SOURCE_SCHEME.classes, COLOURS.values(), strict=True):
        for number in range(6, 14):
            Image.new("RGB", (160, 160), colour).save(tmp_path / f"{name}-{number}.png")
            rows.append(f"{name}-{number}.png,{name}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    return tmp_path / "manifest.csv"


@pytest.mark.parametrize(
    ("areas", "score"),
    [
        ({0: 9, 3: 0}, "benign"),
        ({0: 99, 3: 1}, "3+3"),
        ({3: 99, 4: 1}, "3+4"),
        ({3: 30, 4: 70}, "4+3"),
        ({3: 4, 4: 96}, "4+4"),
        ({3: 60, 4: 38, 5: 2}, "3+5"),
        ({3: 30, 4: 10, 5: 60}, "5+3"),
    ],
)
def test_a_mix_is_graded_by_the_rules_for_needle_biopsies(areas, score):
    assert gleason_score(areas) == score


def test_pools_are_disjoint_runs_of_neighbouring_patches(manifest):
    pools = split_sources(read_cohort(None, manifest, SOURCE_SCHEME).entries)
    assert [[entry.file for entry in pool[4]] for pool in pools] == [
        [f"gleason4-{number}.png", f"gleason4-{number + 1}.png"] for number in (6, 8, 10, 12)
    ]


def test_a_composites_label_is_the_score_of_its_pixels(manifest, tmp_path):
    out = tmp_path / "out"
    arguments = ["compose", manifest, "--out", out, "--count", 24, "--source-mpp", 1, "--json"]
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert json.loads(result.stdout)["slides"] == 24
    cohort = read_cohort(None, out / "manifest.csv", None)
    assert {entry.fold for entry in cohort.entries} == {"0", "1", "2", "3"}
    for entry in cohort.entries:
        with openslide.OpenSlide(entry.path) as slide:
            pixels = np.asarray(slide.get_thumbnail((1500, 1500)), dtype=int)
            marks = read_marks(out / "marks" / f"{entry.path.stem}.geojson")
            assert bool(marks) == bool(entry.label.index)
            for mark in marks:
                places = shapely.get_coordinates(mark.geometry).astype(int).tolist()
                under = [slide.read_region(at, 0, (1, 1)).getpixel((0, 0))[:3] for at in places]
                assert np.abs(np.median(under, axis=0) - COLOURS[int(mark.name[-1])]).sum() < 60
        areas = {p: (np.abs(pixels - colour).sum(2) < 60).sum() for p, colour in COLOURS.items()}
        seen = {pattern: area for pattern, area in areas.items() if area > 50}
        assert cohort.scheme.parse(gleason_score(seen)) == entry.label


def test_patches_smaller_than_a_crop_are_refused(manifest, tmp_path):
    sources = read_cohort(None, manifest, SOURCE_SCHEME).entries
    with pytest.raises(PathalError, match="--source-mpp"):
        write_composites(sources, tmp_path, count=1, source_mpp=0.25, seed=0)

import random

import pytest

from pathal.core.errors import PathalError
from pathal.sources.manifests import CohortOptions, Setting, read_cohort

MEASURED = ["Area (mm2) of [tumour]", "Ball-Hall index of cancer cells", "density"]


@pytest.fixture
def table(tmp_path):
    """Twelve slides, with a label and every kind of column that must not be a feature."""

    def table(measured=MEASURED, setting=None, **options):
        rng = random.Random(0)
        others = ["", "slide_id", "patient", "Dx", "n", "high", "SampleID", "tumor_grade", "note"]
        rows = [
            [n, f"s{n}", n // 2, n % 3, n + 1, int(n % 3 > 0), rng.randrange(99), rng.random(), "x"]
            for n in range(12)
        ]
        lines = [others + measured] + [row + [rng.random() for _ in measured] for row in rows]
        path = tmp_path / "table.csv"
        path.write_text("\n".join(",".join(map(str, line)) for line in lines))
        options = CohortOptions(columns={"label": "Dx"}, **options)
        return read_cohort(
            tmp_path, None, None, options, features=path, setting=setting or Setting()
        )

    return table


def test_one_table_is_manifest_and_features_and_no_label_or_identifier_is_taken(table):
    cohort = table()
    assert cohort.features.columns == MEASURED
    assert f"Took 3 columns as features: {', '.join(MEASURED)}." in cohort.notes
    assert "Numbers not taken as features: n, high, SampleID, tumor_grade." in cohort.notes
    entry = cohort.entries[5]
    assert (entry.file, entry.features, entry.has_image) == ("s5", "s5", False)
    assert (entry.patient, entry.label.index) == ("2", 2)
    assert entry.kept.keys() == {"n", "high", "SampleID", "tumor_grade", "note"}


def test_the_order_of_columns_does_not_matter(table):
    assert table(MEASURED[::-1]).features.columns == MEASURED


def test_numbered_columns_stand_alone_only_where_they_are_the_features(table):
    assert table(["age", "psa", "size", "f10", "f2"]).features.columns == ["f2", "f10"]
    assert len(table([*MEASURED, "zone 1", "zone 2"]).features.columns) == 5


def test_a_pattern_chooses_columns_but_never_the_label_or_an_identifier(table):
    assert table(feature_columns="^area|DENS").features.columns == MEASURED[::2]
    assert not {"Dx", "patient", "SampleID"} & set(table(feature_columns=".").features.columns)
    with pytest.raises(PathalError, match="fewer than two columns of numbers that fit volume"):
        table(feature_columns="volume")


def test_earlier_columns_are_taken_again_and_others_refused(table):
    earlier = Setting(feature_columns=MEASURED[1:])
    assert table(setting=earlier).features.columns == MEASURED[1:]
    renamed = table(["density", "volume"], earlier).features
    with pytest.raises(PathalError, match="Ball-Hall index of cancer cells, volume"):
        renamed.require_columns(MEASURED[1:], "The model was trained on")


@pytest.mark.parametrize(
    "cells",
    [
        "0.125;1,234;-1,234,567.5",
        "0,125;1.234;-1.234.567,5",
        "0,125;1\N{NO-BREAK SPACE}234;-1 234 567,5",
        "0.125;1'234;-1234567.5",
    ],
)
def test_the_tables_decimal_mark_says_what_stands_between_thousands(tmp_path, cells):
    path = tmp_path / "table.csv"
    path.write_text(f"file;area;cells;sum\na;{cells}\nb;{cells.replace('1', '2')}")
    found = read_cohort(tmp_path, None, None, features=path).features.table
    assert found.values(next(found.rows())[1]) == [0.125, 1234, -1234567.5]


def test_a_wider_encoders_table_is_not_cut_down_to_the_earlier_columns(table):
    earlier = ["f0", "f1"]
    assert table([*earlier, "age"], Setting(feature_columns=earlier)).features.columns == earlier
    wider = table([*earlier, "f2"], Setting(feature_columns=earlier)).features
    with pytest.raises(PathalError, match="does not give just those: f2"):
        wider.require_columns(earlier, "The model was trained on")


def test_a_label_under_any_heading_is_no_feature_if_another_manifest_shows_it(tmp_path):
    features, manifest = tmp_path / "features.csv", tmp_path / "manifest.csv"
    rows = [f"s{n},{n / 7},{n * n / 7},{n * n % 5},{n % 2}" for n in range(12)]
    features.write_text("\n".join(["file,area,density,glands,Befund", *rows]))
    manifest.write_text("\n".join(["file,label", *(f"s{n},{'ab'[n % 2]}" for n in range(10))]))
    cohort = read_cohort(tmp_path, manifest, None, features=features)
    assert cohort.features.columns == ["area", "density", "glands"]
    assert "Numbers not taken as features: Befund." in cohort.notes

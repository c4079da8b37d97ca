from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathal.core.errors import PathalError
from pathal.core.labels import GRADE_GROUPS, Label, LabelScheme, infer_scheme, parse_gleason

ISUP = LabelScheme.from_text("isup")


@pytest.mark.parametrize(
    ("label", "spellings"),
    [
        (Label(0), ["benign", "Negative", "0+0", "0", "0.0", "GG0"]),
        (Label(2), ["2", "2.0", "2,0", "GG2", "gg 2", "ISUP 2", "Grade group 2", "ISUP grade: 2"]),
        (Label(1, "3+3"), ["3+3", "6", "Gleason 6", "3+3=6"]),
        (Label(2, "3+4"), ["3+4", "3 + 4 = 7", "7 (3+4)", "Gleason score 3+4", "3+4=7 (GG2)"]),
        (Label(3, "4+3"), ["4+3", "GS 4+3", "4+3, grade group 3"]),
        (Label(4), ["8", "4", "Group 4", "Gleason grade group 4"]),
        (Label(4, "5+3"), ["5+3"]),
        (Label(5, "5+5"), ["10", "5+5=10"]),
    ],
)
def test_isup_labels_are_read_in_their_usual_spellings(label, spellings):
    assert [ISUP.parse(text) for text in spellings] == [label] * len(spellings)


@pytest.mark.parametrize("text", ["7", "7.0", "Gleason 7"])
def test_a_bare_gleason_7_is_ambiguous(text):
    with pytest.raises(PathalError, match="ambiguous"):
        ISUP.parse(text)


@pytest.mark.parametrize(
    "text",
    ["", "3+4=8", "2+3", "2.5", "-1", "GG6", "Gleason 4", "3+4 (GG3)", "3+4+5", "1 0", "3_4"],
)
def test_other_text_is_not_an_isup_label(text):
    with pytest.raises(PathalError):
        ISUP.parse(text)


def test_a_grade_group_settles_a_gleason_7():
    assert parse_gleason("7", group=Label(3)) == Label(3, "4+3")


@given(st.sampled_from(sorted(GRADE_GROUPS)), st.integers(0, 5))
def test_a_score_is_accepted_only_beside_its_own_group(score, group):
    if GRADE_GROUPS[score] == group:
        assert parse_gleason(score, group=Label(group)) == Label(group, score)
    else:
        with pytest.raises(PathalError, match="contradicts"):
            parse_gleason(score, group=Label(group))


@given(st.text("0123456789+=().,G gleason", max_size=9) | st.text(max_size=9))
def test_any_text_is_a_consistent_label_or_a_clear_error(text):
    with suppress(PathalError):
        label = ISUP.parse(text)
        assert label.index in range(6)
        assert label.gleason is None or GRADE_GROUPS[label.gleason] == label.index


@given(st.lists(st.text("abcé12 -", min_size=1).filter(str.strip), min_size=2, max_size=12))
def test_an_inferred_scheme_reads_its_labels_in_any_case_and_order(texts):
    scheme = infer_scheme(["one", *texts])
    assert [scheme.parse(f" {text.upper()} ") for text in texts] == list(map(scheme.parse, texts))
    backwards = infer_scheme([*reversed(texts), "one"])
    assert list(map(backwards.parse, texts)) == list(map(scheme.parse, texts))


@pytest.mark.parametrize(
    ("texts", "kind", "classes"),
    [
        ("benign 3+4", "isup", "0 1 2 3 4 5"),
        ("5 4 3 2 1.0 0", "isup", "0 1 2 3 4 5"),
        ("G10 G2 G1", "ordinal", "G1 G2 G10"),
        ("gleason4 benign gleason3", "ordinal", "benign gleason3 gleason4"),
        ("tumour Stroma TUMOUR fat", "nominal", "fat Stroma tumour"),
        ("1 0", "nominal", "0 1"),
    ],
)
def test_the_scheme_is_inferred_from_the_labels(texts, kind, classes):
    assert infer_scheme(texts.split()) == LabelScheme(kind=kind, classes=classes.split())


def test_a_column_of_identifiers_is_not_taken_for_labels():
    with pytest.raises(PathalError, match="--column"):
        infer_scheme(f"slide-{number}" for number in range(500))

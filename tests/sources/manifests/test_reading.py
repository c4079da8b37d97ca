from collections import Counter

import pytest

from pathal.core.errors import PathalError
from pathal.core.labels import Label
from pathal.sources.manifests import CohortOptions, Entry, read_cohort


def column(cohort, name):
    return [getattr(entry, name) for entry in cohort.entries]


def test_every_column_is_read(read, tmp_path):
    cohort = read(
        "File ; Label;PATIENT;site;scanner;mpp;split;fold\n a ;3+4=7; 007 ;Zürich;GT450;0,25;Test;1"
    )
    assert cohort.problems == []
    assert cohort.entries == [
        Entry(
            tmp_path / "a.svs",
            "a.svs",
            2,
            Label(2, "3+4"),
            "007",
            "Zürich",
            "GT450",
            "1",
            0.25,
            "test",
        )
    ]


def test_usual_headings_are_recognised_and_named(read):
    cohort = read("Slide ID,case_id,Gleason Score,data_provider,block\na,P1,4+3,north,A1", None)
    [entry] = cohort.entries
    assert (entry.patient, entry.label, entry.site) == ("P1", Label(3, "4+3"), "north")
    assert "'case_id' as patient" in cohort.notes[0]
    assert "Other columns: block" in cohort.notes[1]


def test_other_headings_can_be_mapped_or_ignored(read):
    columns = {"file": "Scan", "label": "dx", "split": ""}
    cohort = read("scan,Dx,label,split\na,4,old,validation", columns=columns)
    assert (column(cohort, "label"), cohort.problems) == ([Label(4)], [])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("scan,label\na,1", {}, "no column of file names.*scan, label"),
        ("a.svs,1\nb.svs,2", {}, "no column of file names"),
        ("file,label\n", {}, "no rows"),
        ("file,label,Label\na,1,2", {}, "two columns named"),
        ("file,grade,diagnosis\na,1,x", {}, "--column label=grade"),
        ("file\na", {"columns": {"label": "dx"}}, "no column 'dx'"),
        ("file\na", {"columns": {"colour": "x"}}, "not a manifest column"),
        ("file\na", {"patient_pattern": "("}, "not a regular expression"),
        ("file\na", {"encoding": "martian"}, "--encoding"),
        ("file,patient,split\na,p1,train\nb,P1,test", {}, "separates patient p1: row 2 .* row 3"),
    ],
)
def test_a_fault_of_the_whole_manifest_is_refused(read, text, options, message):
    with pytest.raises(PathalError, match=message):
        read(text, **options)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("nowhere,1,,,", "No such slide"),
        (",1,,,", "names no file"),
        ("b,1,1.23E+11,,", "spreadsheet has turned the patient"),
        ("b,1,,352.8,", "microns per pixel"),
        ("b,1,,0,25,train", "6 cells under 5 headings"),
        ("b,1,,,maybe", "train or test"),
    ],
)
def test_a_bad_row_is_reported_and_the_rest_go_on(read, row, message):
    cohort = read(f"file,label,patient,mpp,split\na,1\n\n{row}\nc,2")
    [problem] = cohort.problems
    assert (problem.row, column(cohort, "file")) == (4, ["a.svs", "c.svs"])
    assert message in problem.message


def test_a_bad_label_leaves_the_slide_unlabelled(read):
    cohort = read("file,isup,gleason\na,2,4+3\nb,,4\nc,3,7")
    assert column(cohort, "label") == [None, None, Label(3, "4+3")]
    assert [problem.row for problem in cohort.problems] == [2, 3]


def test_rows_that_disagree_about_a_slide_leave_it_out(read):
    cohort = read("file,label\na,1\na.svs,1\nb,1\nB.svs,2")
    assert column(cohort, "file") == ["a.svs"]
    assert [problem.row for problem in cohort.problems] == [3, 5]


def test_words_for_nothing_are_neither_patients_nor_labels(read):
    cohort = read("file,label,patient\na,NA,NA\nb,none,unknown\nc,mild,17.0", None)
    assert column(cohort, "patient") == [None, None, "17"]
    assert column(cohort, "label") == [None, Label(1), Label(0)]
    assert cohort.problems == []


def test_a_patients_slides_share_the_split_that_one_has(read):
    assert column(read("file,patient,split\na,1,\nb,1,test\nc,2,"), "split") == [
        "test",
        "test",
        None,
    ]


def test_full_width_text_is_read_as_plain_text(read):
    cohort = read("file,patient\na,\uff30\uff11\nb,P1")
    assert column(cohort, "patient") == ["P1", "P1"]


def test_a_footer_adds_no_class(read):
    assert read("file,label\na,x\nb,y\nTotal,2", None).scheme.classes == ("x", "y")


def test_labels_come_from_folders_and_patients_from_names(tmp_path, touch):
    touch("CNV/CNV-007-1.jpeg", "DME/DME-12-1.jpeg", "DME/stray.jpeg", "notes.txt")
    options = CohortOptions(labels_from_folders=True, patient_pattern=r"-(\d+)-")
    cohort = read_cohort(tmp_path, None, None, options)
    assert cohort.scheme.classes == ("CNV", "DME")
    assert column(cohort, "label") == [Label(0), Label(1)]
    assert column(cohort, "patient") == ["007", "12"]
    assert [problem.file for problem in cohort.problems] == ["DME/stray.jpeg"]


def test_a_large_cohort_of_equal_names_is_matched(tmp_path):
    count = 20_000
    (tmp_path / "m.csv").write_text("file\n" + "\n".join(rf"P{n}\SLIDE" for n in range(count)))
    names = [f"scans/p{n}/slide.svs" for n in range(count)]
    assert column(read_cohort(None, tmp_path / "m.csv", None, names=names), "file") == names


def test_pandas_own_file_is_read_and_its_contradiction_reported(real_data):
    manifest = real_data / "panda-train.csv"
    names = [line.partition(",")[0] + ".tiff" for line in manifest.read_text().splitlines()[1:]]
    cohort = read_cohort(None, manifest, None, names=names)
    groups = Counter(label and label.index for label in column(cohort, "label"))
    assert groups == {0: 2892, 1: 2666, 2: 1342, 3: 1242, 4: 1249, 5: 1224, None: 1}
    assert set(column(cohort, "site")) == {"karolinska", "radboud"}
    [problem] = cohort.problems
    assert (problem.row, "4+3 contradicts grade group 2" in problem.message) == (7275, True)

"""Tables as TCGA, the GDC and hospital systems write them. The barcodes are made up."""

import pytest

from pathal.core.errors import PathalError
from pathal.core.labels import Label, LabelScheme
from pathal.sources.manifests import CohortOptions, Setting, read_cohort

BARCODES = ["TCGA-AB-0001-01Z-00-DX1", "TCGA-AB-0001-01Z-00-DX2", "TCGA-C7-A002-01Z-00-DX1"]
PATIENTS = ["TCGA-AB-0001", "TCGA-AB-0001", "TCGA-C7-A002"]
DOWNLOADS = [
    f"{n}/{code}.A000000{n}-1111-4222-8333-00000000000F.svs" for n, code in enumerate(BARCODES)
]


@pytest.fixture
def join(tmp_path):
    def join(text, names=DOWNLOADS, questions=None, **options):
        (tmp_path / "table.tsv").write_text(text)
        scheme, setting = LabelScheme.from_text("isup"), Setting(questions or {})
        where = None, tmp_path / "table.tsv"
        return read_cohort(*where, scheme, CohortOptions(**options), names=names, setting=setting)

    return join


def column(cohort, name):
    return [getattr(entry, name) for entry in cohort.entries]


def test_a_barcode_finds_its_download_and_gives_the_patient_and_the_site(tmp_path, touch):
    touch(*DOWNLOADS)
    (tmp_path / "m.csv").write_text("\n".join(["slide_id", *BARCODES]))
    for manifest in (tmp_path / "m.csv", None):
        cohort = read_cohort(tmp_path, manifest, None)
        assert (column(cohort, "file"), cohort.problems) == (DOWNLOADS, [])
        assert column(cohort, "patient") == PATIENTS
        assert column(cohort, "site") == ["AB", "AB", "C7"]


@pytest.mark.parametrize("empty", ["[Not Available]", "[Unknown]", "'--", "not reported", "--"])
def test_placeholders_are_empty_cells(read, empty):
    rows = "".join(f"{name},{empty},{empty},{empty},{empty},{empty}\n" for name in "abc")
    cohort = read(f"file,patient,gleason,site,split,stage\n{rows}")
    facts = {(each.patient, each.label, each.site, *each.kept) for each in cohort.entries}
    assert (facts, len(cohort.entries), cohort.problems) == ({(None, None, None)}, 3, [])


def test_a_stated_patient_holds_for_the_barcodes_other_slides(join):
    cohort = join("file,patient\n{},P1\n{},\n{},\n".format(*BARCODES))
    assert column(cohort, "patient") == ["P1", "P1", "TCGA-C7-A002"]
    unwanted = join("file\n{}\n".format(*BARCODES), columns={"patient": "", "site": ""})
    assert (column(unwanted, "patient"), column(unwanted, "site")) == ([None], [None])


def test_the_gdcs_clinical_table_joins_by_patient(join):
    normal = "TCGA-AB-0001-11A-01-TS1.svs"
    cohort = join(
        "cases.case_id\tcases.submitter_id\tdiagnoses.primary_gleason_grade\t"
        "diagnoses.secondary_gleason_grade\tstage\ttreatment\n"
        "u1\tTCGA-AB-0001\tPattern 4\tPattern 3\tT2\tRadiation\n"
        "u1\tTCGA-AB-0001\tPattern 4\tPattern 3\tT2\tDrugs\n"
        "u9\tTCGA-XX-0009\tPattern 5\tPattern 5\tT3\t'--\n",
        names=[*DOWNLOADS, normal],
    )
    assert column(cohort, "label") == [Label(3, "4+3"), Label(3, "4+3"), None]
    assert cohort.entries[0].kept == {"cases.case_id": "u1", "stage": "T2"}
    problems = {problem.file: problem.message for problem in cohort.problems}
    assert problems.keys() == {DOWNLOADS[2], normal}
    assert "no row" in problems[DOWNLOADS[2]]
    assert "Rows with no slide: 1" in cohort.notes[-2]


def test_a_table_of_cases_joins_by_the_start_of_a_name_or_by_a_folder(join):
    names = ["S24-1_A1.svs", "s24-10 B.svs", "S24-1/scan.svs", "S24-100.svs", "x_S24-1.svs"]
    cohort = join("Accession No,MRN,ISUP\nS24-1,007,2\nS24-10,007,3\n", names)
    assert column(cohort, "file") == names[:3]
    assert column(cohort, "case") == ["S24-1", "S24-10", "S24-1"]
    assert set(column(cohort, "patient")) == {"007"}
    assert [problem.file for problem in cohort.problems] == names[3:]
    by_pattern = join("patient,isup\nS24-1,2\n", names[4:], patient_pattern=r"_(.*)\.")
    assert column(by_pattern, "label") == [Label(2)]
    with pytest.raises(PathalError, match="no slide's name or folder begins"):
        join("patient,isup\nS24-1,2\n", names[4:])


@pytest.mark.parametrize(
    ("header", "cells", "label"),
    [
        ("Gleason", "GG5", Label(5)),
        ("Gleason", "3+4=7 (GG2)", Label(2, "3+4")),
        ("primary_gleason_grade,secondary_gleason_grade", "Pattern 3,Pattern 5", Label(4, "3+5")),
        ("Primary pattern,Secondary pattern,Gleason", "4.0,3.0,7", Label(3, "4+3")),
        ("Gleason", "Grade Group 2 (Gleason score 3+4=7)", Label(2, "3+4")),
        ("Gleason", "GG3 / 7 (4+3)", Label(3, "4+3")),
        ("Gleason", "Grade Group 3 (3+4)", "contradicts"),
        ("Gleason (primary),Gleason grade secondary", "4,5", Label(5, "4+5")),
        ("gleason_primary,gleason_secondary,gleason", "4,3,GG2", "contradicts"),
        ("gleason_primary,gleason_secondary,gleason", "4,3,8", "contradicts"),
        ("gleason_primary,gleason_secondary", "4,", "Only one"),
    ],
)
def test_grades_are_read_from_whatever_columns_give_them(read, header, cells, label):
    cohort = read(f"file,{header}\na,{cells}", None)
    if isinstance(label, str):
        assert label in cohort.problems[0].message
    assert column(cohort, "label") == [None if isinstance(label, str) else label]


def test_validation_rows_are_kept_for_training_and_that_is_said(read):
    cohort = read("file,split\na,val\nb,Validation\nc,test")
    assert column(cohort, "split") == ["train", "train", "test"]
    assert "Validation slides (2) join the training set" in cohort.notes[0]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("P{0:03}_core{1}.svs", "^([^_]+)_"),
        ("S24-{0:04}-A{1}.svs", "^([^-]+-[^-]+)-"),
        ("{0}/slide{1}.svs", "([^/]+)/[^/]+$"),
        ("slide_{0}{1}.svs", None),
    ],
)
def test_names_that_seem_to_hold_a_patient_get_a_suggestion(tmp_path, name, pattern):
    names = [name.format(patient, core) for patient in range(5) for core in range(2)]
    cohort = read_cohort(tmp_path, None, None, names=names)
    assert (cohort.suggested_pattern, set(column(cohort, "patient"))) == (pattern, {None})
    if pattern:
        taken = read_cohort(
            tmp_path, None, None, CohortOptions(patient_pattern=pattern), names=names
        )
        assert (len(set(column(taken, "patient"))), taken.suggested_pattern) == (5, None)


@pytest.mark.parametrize(
    ("header", "patient", "case"),
    [
        ("case_id,x", "1", None),
        ("case,x", "1", "1"),
        ("patient,case_id", "1", "2"),
        ("case_id,case", "1", "2"),
        ("accession,x", "Case 1", "1"),
        ("case_id,case_submitter_id", "2", None),
    ],
)
def test_a_case_is_told_from_a_patient(read, header, patient, case):
    [entry] = read(f"file,{header}\na,1,2").entries
    assert (entry.patient, entry.case) == (patient, case)


def test_questions_are_found_by_key_or_title_and_other_columns_are_kept(join):
    cohort = join(
        "file,Grade of slide,Diagnosis,Perineural invasion,x,Name,Block\na,2,cancer,yes,4,Doe,A1",
        ["a"],
        {"label": "Grade of slide", "diagnosis": "Dx", "pni": "Perineural invasion", "mm": "Size"},
        columns={"mm": "x"},
        ignore=["name"],
    )
    [entry] = cohort.entries
    assert (entry.label, entry.kept) == (Label(2), {"Block": "A1"})
    assert dict(entry.answers) == {"diagnosis": "cancer", "pni": "yes", "mm": "4"}


def test_a_diagnosis_with_no_grade_does_not_contradict_the_one_that_has_it(join):
    rows = ["TCGA-AB-0001\t'--", "TCGA-AB-0001\t3+4", "TCGA-AB-0001\t'--"]
    rows += ["TCGA-C7-A002\t3+3", "TCGA-C7-A002\t'--", "TCGA-C7-A002\t4+4"]
    cohort = join("\n".join(["cases.submitter_id\tdiagnoses.gleason_score", *rows]))
    assert column(cohort, "label") == [Label(2, "3+4")] * 2
    assert [problem.file for problem in cohort.problems] == DOWNLOADS[2:]


def test_the_gdcs_slide_table_names_slides_by_barcode_and_not_by_their_uuid(join):
    cohort = join(f"slide_id\tslide_submitter_id\n5f1c2a3b\t{BARCODES[1]}")
    assert column(cohort, "file") == DOWNLOADS[1:2]


def test_a_slides_barcode_in_the_patients_column_does_not_part_a_patient(join):
    cohort = join("\n".join(["case_id,slide_id", *(f"{code},{code}" for code in BARCODES)]))
    assert column(cohort, "patient") == PATIENTS


def test_a_table_with_a_row_for_each_sample_gives_each_slide_its_own(join):
    names = [*DOWNLOADS[:2], "TCGA-AB-0001-11A-01-TS1.svs"]
    text = "sample,isup\nTCGA-AB-0001-01,3\nTCGA-AB-0001-11,0"
    cohort = join(text, names, columns={"patient": "sample"})
    assert column(cohort, "label") == [Label(3), Label(3), Label(0)]
    assert (set(column(cohort, "patient")), cohort.problems) == ({"TCGA-AB-0001"}, [])


def test_a_row_that_names_a_slides_features_finds_its_image(read):
    assert column(read("PATIENT,FILENAME\n1,a.h5\n2,b.pt"), "file") == ["a.svs", "b.svs"]

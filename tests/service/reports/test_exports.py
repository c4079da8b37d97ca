import csv
import io
import json

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from pydantic import BaseModel

from pathal.core.errors import PathalError
from pathal.reports.writers import TOO_LONG, write_table
from tests.support.commands import on_sqlite_only, run_command
from tests.support.images import write_cohort

FORMATS = ("csv", "xlsx", "json")


class Note(BaseModel):
    text: str
    number: float


def written(texts, file_format):
    file = io.BytesIO()
    write_table(Note, [Note(text=text, number=-1.5) for text in texts], file_format, file)
    return file.getvalue()


def csv_rows(content, delimiter=","):
    return list(csv.reader(io.StringIO(content.decode(), newline=""), delimiter=delimiter))


def records(content, file_format):
    if file_format == "json":
        return json.loads(content)
    if file_format == "csv":
        header, *rows = csv_rows(content)
    else:
        header, *rows = openpyxl.load_workbook(io.BytesIO(content)).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


awkward = st.text("=+-@;,'\" \t\r\n{}()<>&0_x1é病", min_size=1)


@given(st.lists(awkward, min_size=1, max_size=5))
@example(["=1+1", "{=A1}", " @SUM(A1)", "a;=1+1", "<r><f>1</f></r>", "https://example.org", "007"])
def test_any_text_is_kept_and_no_spreadsheet_would_run_it(texts):
    assert [row["text"] for row in json.loads(written(texts, "json"))] == texts

    _, *rows = openpyxl.load_workbook(io.BytesIO(written(texts, "xlsx"))).active.rows
    assert [unescape(text.value) for text, _ in rows] == texts
    assert {(text.data_type, text.hyperlink, number.value) for text, number in rows} == {
        ("s", None, -1.5)
    }

    content = written(texts, "csv")
    _, *rows = csv_rows(content)
    assert [(text.replace("'", ""), number) for text, number in rows] == [
        (text.replace("'", ""), "-1.5") for text in texts
    ]
    cells = [text for text, _ in rows] + [cell for row in csv_rows(content, ";") for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_ordinary_text_is_not_changed_in_csv():
    texts = ["3+4", "007", "a-b; c", "x@example.org", "O'Neill"]
    assert [row["text"] for row in records(written(texts, "csv"), "csv")] == texts


def test_text_that_a_cell_cannot_hold_is_not_cut_short_in_silence():
    assert records(written(["x" * 40_000], "xlsx"), "xlsx")[0]["text"] == TOO_LONG


def test_peoples_labels_stay_apart_from_the_models_in_every_format(flagged, settings, tmp_path):
    study = flagged()
    guessed = {row["file"] for row in study.admin.items("pseudo-labels")}
    assert len(guessed) == 3
    for file_format in FORMATS:
        labels = study.admin.send("GET", "labels", download=file_format).content
        labels = records(labels, file_format)
        assert (len(labels), {row["source"] for row in labels}) == (45, {"imported"})
        assert not guessed & {row["file"] for row in labels}

        out = tmp_path / f"final.{file_format}"
        assert run_command(settings, "export", "study", "--table", "final", "--out", out)["rows"]
        final = records(out.read_bytes(), file_format)
        assert len(final) == 60
        assert all(row["model_label"] for row in final)
        assert {row["file"]: row["label"] for row in final if row["label"]} == {
            row["file"]: row["label"] for row in labels
        }
    counts = {
        table: run_command(settings, "export", "study", "--table", table, "--out", out)["rows"]
        for table in ("readings", "pseudo-labels", "pool", "reviews")
    }
    assert counts == {"readings": 45, "pseudo-labels": 3, "pool": 3, "reviews": 0}
    assert study.admin.get("audit", action="export")["total"] == 10
    with pytest.raises(PathalError, match=r"End it in \.csv"):
        run_command(settings, "export", "study", "--out", tmp_path / "labels.xls")


@pytest.mark.parametrize(
    ("labels", "given_labels", "patients"),
    [
        ("isup", ["benign", "3+4", "5+3"], ["007", "07", "7"]),
        ("-,+,++", ["-", "+", "++"], ["-17", "=1+1", "@ward"]),
    ],
)
@on_sqlite_only
def test_exported_labels_import_again_as_they_were(
    lab, folder, settings, labels, given_labels, patients
):
    rows = [
        row | {"label": given_labels[index % 3], "patient": patients[index // 3]}
        for index, row in enumerate(write_cohort(folder, 9))
    ]
    first = lab.project("first", labels, test_share=0.3, sealed_share=0.3)
    first.import_rows(folder, rows, labelled=9)
    first.run_round()

    def kept(study):
        columns = ("file", "patient", "label", "gleason", "site")
        return [
            [*(row[column] for column in columns), row["split"] == "train"]
            for row in study.admin.items("labels")
        ]

    assert [row[1] for row in kept(first)] == [row["patient"] for row in rows]
    for file_format in ("xlsx", "csv"):
        manifest = folder / f"exported.{file_format}"
        run_command(settings, "export", "first", "--out", manifest)
        again = lab.project(file_format, labels)
        assert again.import_folder(folder, manifest=manifest.name)["problems"] == []
        assert kept(again) == kept(first)

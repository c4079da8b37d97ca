import h5py
import numpy as np
import openpyxl
import pytest

from pathal.core.errors import PathalError
from pathal_worker.encoding.external import import_features
from pathal_worker.encoding.store import FeatureStore

FEATURES = np.random.default_rng(0).normal(size=(4, 8)).astype(np.float32)
CORNERS = np.array([[0, 512], [0, 1024], [512, 512], [512, 1024]])


@pytest.fixture
def store(tmp_path):
    return FeatureStore(tmp_path / "store")


def write_hdf5(path, features=FEATURES, coords=CORNERS, **attributes):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        if features is not None:
            file["features"] = features
        file["coords"] = coords
        file["coords"].attrs.update(attributes)


def test_trident_and_clam_files_give_features_and_where_they_lie(tmp_path, store):
    write_hdf5(tmp_path / "h5/007.1.h5", patch_size=256, patch_size_level0=1024)
    write_hdf5(tmp_path / "h5/clam.h5")
    write_hdf5(tmp_path / "h5/with-batch-axis.h5", FEATURES[None], CORNERS[None])
    write_hdf5(tmp_path / "h5/z-slide-level.h5", FEATURES[0])
    trident, clam, batched, slide_level = import_features(tmp_path / "h5", store)

    assert (trident.name, trident.dimension, trident.patches[1]) == ("007.1", 8, (0, 1024, 1024))
    assert clam.patches == batched.patches == [(x, y, 512) for x, y in CORNERS]
    assert np.array_equal(store.read(batched.feature_key), FEATURES.astype(np.float16))
    assert (store.read(slide_level.feature_key).shape, slide_level.patches) == ((1, 8), [])


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        (None, "only patch coordinates"),
        (FEATURES[:0], "no features"),
        (FEATURES[:, :5], "5 features where earlier slides have 8"),
        (FEATURES * np.nan, "not a number"),
        (FEATURES * 1e6, "standardise"),
        (np.zeros((2, 4, 8)), "shape"),
        (b"text", "no numeric dataset"),
    ],
)
def test_a_bad_file_is_one_problem_and_the_rest_go_on(tmp_path, store, features, cause):
    for name in "ac":
        write_hdf5(tmp_path / f"h5/{name}.h5")
    write_hdf5(tmp_path / "h5/b.h5", features)
    (tmp_path / "h5/d.h5").write_text("not HDF5")
    items = list(import_features(tmp_path / "h5", store))
    assert [item.name for item in items if item.feature_key] == ["a", "c"]
    assert cause in items[1].problem
    assert "not readable as HDF5" in items[3].problem


def test_a_folder_with_no_features_or_several_sets_is_refused(tmp_path, store):
    with pytest.raises(PathalError, match=r"no \.h5 files"):
        list(import_features(tmp_path, store))
    write_hdf5(tmp_path / "features_uni/a.h5")
    write_hdf5(tmp_path / "features_virchow/a.h5")
    with pytest.raises(PathalError, match=r"features_uni.*features_virchow"):
        list(import_features(tmp_path, store))


def test_tables_as_people_save_them_agree_and_labels_are_never_features(tmp_path, store):
    (tmp_path / "plain.csv").write_text("file,f0,f1,f2\n007,0.5,-1,2\n")
    (tmp_path / "local.csv").write_text(
        "\ufeffFeatures\n\nSlide ID;label;pattern1;Feat_2;Feat_0;Feat_1\n007;3;4;2;0,5;-1\n"
    )
    (tmp_path / "pandas.tsv").write_text("\tslide_id\t0\t1\t2\tfold\n0\t007\t5e-1\t-1\t2\t1\n")
    book = openpyxl.Workbook()
    book.active.append(["file", "f0", "f1", "f2"])
    book.active.append(["007", 0.5, -1, 2])
    book.save(tmp_path / "book.xlsx")
    for name in ("plain.csv", "local.csv", "pandas.tsv", "book.xlsx"):
        (item,) = import_features(tmp_path / name, store)
        assert (item.name, store.read(item.feature_key).tolist()) == ("007", [[0.5, -1, 2]])


def test_a_bad_row_is_named_and_the_rest_go_on(tmp_path, store):
    (tmp_path / "a.csv").write_text("file,f0,f1\na,1,\nb,1,2\nc,1,2,3\n,1,2\n")
    problems = [item.problem for item in import_features(tmp_path / "a.csv", store)]
    assert [problem and problem[:5] for problem in problems] == ["Row 2", None, "Row 4", "Row 5"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,f0,f1\na,1,2\na,3,4\n", "'a' twice"),
        ("file,area,label\na,1,2\n", "numbered feature columns"),
        ("f0,f1\n1,2\n", "slide names"),
        ("file,f0,f1\n", "no rows"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, store, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(PathalError, match=cause):
        list(import_features(tmp_path / "a.csv", store))

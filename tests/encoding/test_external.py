import h5py
import numpy as np
import openpyxl
import pytest

from pathal.core.errors import PathalError
from pathal.sources.manifests.features import FeatureSource
from pathal_worker.encoding import external
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.learning.bags import FeatureBags

FEATURES = np.random.default_rng(0).normal(size=(4, 8)).astype(np.float32)
CORNERS = np.array([[0, 512], [0, 1024], [512, 512], [512, 1024]])


@pytest.fixture
def store(tmp_path):
    return FeatureStore(tmp_path / "store")


def import_features(path, store):
    return external.import_features(FeatureSource(path), store)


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
        (FEATURES[:, :5], "5 features where the other slides have 8"),
        (FEATURES * np.nan, "not a number"),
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
        ("file,area,label\na,1,2\n", "fewer than two columns of numbers"),
        ("f0,f1\n1,2\n", "slide names"),
        ("file,f0,f1\n", "no rows"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, store, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(PathalError, match=cause):
        list(import_features(tmp_path / "a.csv", store))


@pytest.mark.parametrize("odd", "abc")
def test_the_odd_file_out_is_refused_wherever_it_sorts(tmp_path, store, odd):
    for name in "abc":
        write_hdf5(tmp_path / f"h5/{name}.h5", FEATURES[:, :4] if name == odd else FEATURES)
    assert [item.name for item in import_features(tmp_path / "h5", store) if item.problem] == [odd]


@pytest.mark.parametrize(
    ("attributes", "size"),
    [
        ({}, 32),
        ({"patch_size": 64, "patch_level": 0}, 64),
        ({"patch_size": 64, "patch_level": 1, "downsample": [4.0002, 4.0001]}, 256),
        ({"patch_size": 8, "patch_level": 1}, 32),
    ],
)
def test_a_patch_has_its_recorded_size_or_reaches_its_neighbour(tmp_path, store, attributes, size):
    corners = np.random.default_rng(0).permutation(32 * np.argwhere(np.ones((9, 9))))[:60]
    write_hdf5(tmp_path / "a.h5", np.ones((60, 8)), corners, **attributes)
    (item,) = import_features(tmp_path / "a.h5", store)
    assert item.patches == [(x, y, size) for x, y in corners]


def test_stamps_features_are_read_and_its_microns_are_not_taken_for_pixels(tmp_path, store):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["feats"], file["coords"], file.attrs["unit"] = FEATURES, CORNERS, "um"
    (item,) = import_features(tmp_path / "a.h5", store)
    assert (item.dimension, item.patches) == (8, [])


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 1e-8), (1, 20_000), (1e12, 0), (1, 1e9)])
@pytest.mark.parametrize("patches", [1, 5])
def test_the_learner_sees_the_same_slides_on_any_scale(tmp_path, store, scale, offset, patches):
    plain = np.random.default_rng(0).normal(size=(40, patches, 6))
    for number, bag in enumerate(plain * [scale, scale, scale, 1, 1, 1] + [offset, 0] * 3):
        write_hdf5(tmp_path / f"h5/{number:02}.h5", bag)
    stored = [store.read(item.feature_key) for item in import_features(tmp_path / "h5", store)]

    def distances(bags):
        points = FeatureBags.from_arrays(bags).fitted(np.arange(40)).outlines(np.arange(40))
        return np.linalg.norm(points[:, None] - points, axis=2).ravel()

    assert np.corrcoef(distances(stored), distances(list(plain)))[0, 1] > 0.98


def test_a_few_empty_cells_count_as_their_columns_median(tmp_path, store):
    rows = ["a,1,1,1,NA", "b,2,2,2,10", "c,3,3,3,20", "d,4,4,4,90", "e,,,5,20", "f,6,6,6,high"]
    (tmp_path / "a.csv").write_text("\n".join(["file,f0,f1,f2,f3", *rows]))
    first, *others = import_features(tmp_path / "a.csv", store)
    assert store.read(first.feature_key).tolist() == [[1, 1, 1, 20]]
    assert [item.name for item in others if item.problem] == ["e", "f"]

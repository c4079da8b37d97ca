import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError
from pathal.core.slide_facts import SlideRequest
from pathal.sources.imaging.slide import UnreadableSlideError
from pathal_worker.encoding import known_hashes, pipeline
from pathal_worker.encoding.encoder import warm_encoder
from pathal_worker.encoding.pipeline import examine_slides, process_slides
from pathal_worker.encoding.store import FeatureStore
from pathal_worker.tissue.isolation import IsolatedReader
from pathal_worker.tissue.pixels import read_patches
from tests.sources.imaging.synthetic_files import biopsy, save, tissue, write_pyramid

CORE = biopsy((1000, 400), [[(100, 200), (900, 200)]], 100)


@pytest.fixture
def store(tmp_path):
    return FeatureStore(tmp_path / "features")


@pytest.fixture
def core(tmp_path):
    return write_pyramid(tmp_path / "core.tif", CORE)


def process(paths, store, **settings):
    requests = [path if isinstance(path, SlideRequest) else SlideRequest(path) for path in paths]
    return list(process_slides(requests, EncodingSpec(**settings), store))


def images(folder, sides):
    return [save(folder / f"{n}.png", tissue(side, side, n)) for n, side in enumerate(sides)]


def test_good_and_bad_files_each_get_their_outcome_in_order(tmp_path, store, core):
    small, larger = images(tmp_path, [50, 150])
    blank = write_pyramid(tmp_path / "blank.tif", np.full_like(CORE, 240))
    cut = shutil.copy(core, tmp_path / "cut.tif")
    os.truncate(cut, 3000)
    os.mkfifo(tmp_path / "pipe.svs")
    paths = [small, tmp_path / "gone.svs", core, blank, cut, tmp_path / "pipe.svs", larger, small]
    outcomes = process(paths, store)

    assert [outcome.request.path for outcome in outcomes] == paths
    assert [n for n, outcome in enumerate(outcomes) if outcome.facts is None] == [1, 4, 5]
    assert [n for n, outcome in enumerate(outcomes) if outcome.problem] == [1, 3, 4, 5]
    assert [n for n, outcome in enumerate(outcomes) if outcome.picture] == [2, 3]
    for outcome in outcomes:
        assert (outcome.feature_key is None) == (outcome.problem is not None)
        if outcome.feature_key:
            features = store.read(outcome.feature_key)
            assert (features.dtype, features.shape) == ("f2", (len(outcome.facts.patches), 1568))
        if outcome.picture:
            assert (store.root / outcome.picture).read_bytes().startswith(b"\xff\xd8")


def test_a_file_is_hashed_again_only_if_it_was_written_to_or_erased(store, core, monkeypatch):
    hashed, content_hash = [], known_hashes.content_hash
    monkeypatch.setattr(known_hashes, "content_hash", lambda p: hashed.append(p) or content_hash(p))
    monkeypatch.setattr(known_hashes, "MIN_BYTES", 0)

    def content(**settings):
        return process([core], store, max_patches=1, **settings)[0].facts.content_hash

    first = content()
    monkeypatch.setattr(known_hashes, "SETTLED_SECONDS", -1)
    assert (content(), len(hashed)) == (first, 2)  # It was too fresh to be remembered.
    assert (content(), content(overlap=0.5), len(hashed)) == (first, first, 2)

    for key in store.keys_of({first}):
        store.delete(key)
    assert not list(store.root.rglob("*.*"))
    assert (content(), len(hashed)) == (first, 3)

    before = core.stat()
    core.write_bytes(core.read_bytes().replace(b"tifffile", b"TIFFFILE"))
    os.utime(core, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert content() != first


def test_examining_gives_facts_or_a_problem_and_no_patches(tmp_path, core):
    unscaled = write_pyramid(tmp_path / "unscaled.tif", CORE, mpp=None)
    one, gone, other = examine_slides([SlideRequest(p) for p in (core, tmp_path / "x", unscaled)])
    assert (one.facts.width, one.facts.mpp, one.facts.patches) == (1000, 4, [])
    assert one.facts.fingerprint == other.facts.fingerprint != ""
    assert (one.problem, other.problem, gone.facts) == (None, None, None)
    assert "missing" in gone.problem


def test_features_do_not_depend_on_the_other_slides(tmp_path, store, core):
    paths = [*images(tmp_path, [50] * 33 + [150, 300, 300]), core]
    together = process(paths, store)
    apart = FeatureStore(tmp_path / "apart")
    for index in (0, 17, 32, 33, 35, 36):
        (alone,) = process([paths[index]], apart)
        assert alone == together[index]
        assert np.array_equal(apart.read(alone.feature_key), store.read(alone.feature_key))


@pytest.fixture
def section(tmp_path, monkeypatch):
    """Of several parts, and a short one."""
    monkeypatch.setattr(pipeline, "PIXELS_PER_PART", 60 * 96**2)
    monkeypatch.setattr(pipeline, "WAITING_BYTES", 1)
    return write_pyramid(tmp_path / "section.tif", tissue(800, 800))


SMALL_PATCHES = {"patch_size_px": 96, "max_patches": None}


@pytest.mark.parametrize("memory", [2**24, 50_000], ids=["in memory", "on disk"])
def test_rows_follow_the_patches_even_when_they_take_several_reads(
    store, section, monkeypatch, memory
):
    monkeypatch.setattr("pathal_worker.encoding.store.MAX_BYTES_IN_MEMORY", memory)
    (outcome,) = process([section], store, **SMALL_PATCHES)
    patches, features = outcome.facts.patches, store.read(outcome.feature_key)
    assert len(features) == len(patches) > 120
    pixels = read_patches(section, patches[::-13], 96, patches[0][2])
    assert np.array_equal(features[::-13], warm_encoder("efficientnet-b0").encode(pixels))


def test_a_slide_can_be_stopped_half_way_and_nothing_of_it_is_stored(store, section):
    shares = []

    def stop_early(_stage, share):
        shares.append(share)
        raise KeyboardInterrupt

    spec = EncodingSpec(**SMALL_PATCHES)
    with pytest.raises(KeyboardInterrupt):
        list(process_slides([SlideRequest(section)], spec, store, stop_early))
    assert 0 < shares[0] < 1
    assert not store.root.exists()


def test_a_slide_that_fails_half_way_costs_only_itself(tmp_path, store, section, monkeypatch):
    read = IsolatedReader.read

    def fail_at_the_foot(reader, path, content, patches, *sizes):
        if max(y for _, y, _ in patches) > 700:
            raise UnreadableSlideError("A tile is damaged.")
        return read(reader, path, content, patches, *sizes)

    monkeypatch.setattr(IsolatedReader, "read", fail_at_the_foot)
    failed, good = process([section, *images(tmp_path, [50])], store, **SMALL_PATCHES)
    assert (failed.problem, failed.feature_key) == ("A tile is damaged.", None)
    assert [file.stem for file in store.root.rglob("*.*")] == [good.feature_key]


def test_a_rerun_or_a_renamed_copy_loads_no_encoder(tmp_path, store, core, monkeypatch):
    (first,) = process([core], store)
    monkeypatch.setattr(pipeline, "warm_encoder", None)
    again, copy = process([core, shutil.copy(core, tmp_path / "copy.tif")], store)
    assert again == first
    assert (copy.feature_key, copy.facts) == (first.feature_key, first.facts)


def test_other_content_scale_or_settings_get_other_features(store, core):
    outcomes = process([core, SlideRequest(core, mpp=3.0)], store)
    outcomes += process([core], store, max_patches=2)
    outcomes += process([write_pyramid(core, CORE[::-1])], store)
    assert len({outcome.feature_key for outcome in outcomes} - {None}) == 4


def test_damaged_features_are_reported_and_then_made_again(store, core):
    (outcome,) = process([core], store)
    features = store.read(outcome.feature_key)
    (file,) = store.root.rglob("*.safetensors")
    os.truncate(file, file.stat().st_size - 10)
    with pytest.raises(PathalError, match="damaged"):
        store.read(outcome.feature_key)
    process([core], store)
    assert np.array_equal(store.read(outcome.feature_key), features)


def test_deleting_leaves_nothing_of_the_slide(store, core):
    (outcome,) = process([core], store)
    store.delete(outcome.feature_key)
    assert [path for path in store.root.rglob("*") if path.is_file()] == []


def test_the_picture_of_a_slide_that_is_kept_out_is_found_by_its_content(store, core):
    (outcome,) = process([SlideRequest(core, mpp=30)], store)
    assert outcome.problem
    assert (store.root / outcome.picture).exists()
    assert process([SlideRequest(core, mpp=30)], store) == [outcome]
    for key in store.keys_of({outcome.facts.content_hash}):
        store.delete(key)
    assert [path for path in store.root.rglob("*") if path.is_file()] == []


def test_threads_may_process_at_once(tmp_path, store):
    paths = images(tmp_path, [50] * 6)
    with ThreadPoolExecutor(2) as pool:
        one, other = pool.map(lambda _: process(paths, store), range(2))
    assert one == other
    assert all(outcome.feature_key for outcome in one)


def test_a_name_that_is_not_utf8_is_read(tmp_path, store):
    path = save(tmp_path / os.fsdecode(b"pr\xf8ve.png"), tissue(50, 50))
    assert process([path], store)[0].feature_key


def test_an_unknown_encoder_or_an_unwritable_store_stops_the_whole_job(tmp_path, store):
    paths = images(tmp_path, [50])
    with pytest.raises(PathalError, match="no encoder called 'efficientnet-b00'"):
        process(paths, store, encoder="efficientnet-b00")
    with pytest.raises(PathalError, match=r"Cannot write .* Check the free space"):
        process(paths, FeatureStore(paths[0]))

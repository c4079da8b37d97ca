import os
import threading
from pathlib import Path

import pytest
import tifffile

from pathal.core.errors import PathalError
from pathal_worker.tissue.isolation import IsolatedReader, ReaderPool
from tests.sources.imaging.synthetic_files import save, tissue
from tests.support.servers import wait_until

PIXELS = tissue(40, 40)


@pytest.fixture
def good(tmp_path):
    return save(tmp_path / "good.png", PIXELS)


@pytest.fixture
def endless(tmp_path):
    """Opening a pipe that nobody writes to never returns."""
    os.mkfifo(tmp_path / "endless.svs")
    return tmp_path / "endless.svs"


def read(reader, path, content_hash="the same"):
    return reader.read(path, content_hash, [(0, 0, 40)], 40, 40)[0]


def test_a_file_that_hangs_costs_only_itself(good, endless):
    reader = IsolatedReader(time_limit_seconds=3)
    with pytest.raises(PathalError, match="over 3 seconds"):
        read(reader, endless)
    assert (read(reader, good) == PIXELS).all()


def test_a_reader_that_dies_costs_only_its_file(good, endless):
    reader = IsolatedReader()
    read(reader, good)
    child = reader._child.process

    def kill_once_it_reads():
        with endless.open("wb"):
            child.kill()
            child.wait()

    threading.Thread(target=kill_once_it_reads, daemon=True).start()
    with pytest.raises(PathalError, match="crashed"):
        read(reader, endless)
    assert (read(reader, good) == PIXELS).all()


def test_one_child_outlives_bad_files_and_ends_with_its_reader(good, tmp_path):
    reader = IsolatedReader()
    read(reader, good)
    child = reader._child.process
    with pytest.raises(PathalError, match="missing"):
        read(reader, tmp_path / "gone.png")
    read(reader, good)
    assert reader._child.process is child
    del reader
    assert child.poll() is not None


def test_a_slide_is_not_kept_open_once_it_is_replaced_or_the_reader_is_idle(tmp_path):
    reader, path = IsolatedReader(), tmp_path / "slide.tif"
    for content_hash, pixels in (("first", PIXELS), ("second", 255 - PIXELS)):
        path.unlink(missing_ok=True)
        tifffile.imwrite(path, pixels, tile=(32, 32), photometric="rgb")
        assert (read(reader, path, content_hash) == pixels).all()
    descriptors = Path(f"/proc/{reader._child.process.pid}/fd")
    wait_until(lambda: path not in {each.resolve() for each in descriptors.iterdir()}, "its close")


def test_a_pool_answers_in_order_while_a_slow_file_holds_one_reader(good):
    overtaken = threading.Event()

    def look(reader, number):
        if number == 0:
            assert overtaken.wait(120)
        overtaken.set()
        return number, read(reader, good).tobytes()

    assert list(ReaderPool(2).map(look, range(9))) == [(n, PIXELS.tobytes()) for n in range(9)]


def test_a_pool_works_only_a_little_ahead():
    numbers = iter(range(1000))
    assert next(ReaderPool(2).map(lambda _, number: number, numbers)) == 0
    assert next(numbers) < 10

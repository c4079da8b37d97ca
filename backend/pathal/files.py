"""Files that the database is about to point to."""

import os
from pathlib import Path


def make_durable(*paths: Path) -> None:
    """Flush files or folders to the disk, so that a committed row never names a lost file."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

"""Real labelled images, from the public data or a manifest of your own."""

import argparse
import csv
import os
import random
from pathlib import Path

import numpy as np
from PIL import Image


def add_data_option(parser: argparse.ArgumentParser, flag: str, usual: str, what: str) -> None:
    """`usual` is its place within the public data."""
    data = os.environ.get("PATHAL_TEST_DATA")
    parser.add_argument(
        flag,
        type=Path,
        default=data and Path(data, usual),
        required=not data,
        help=f"{what} Found through PATHAL_TEST_DATA if unset.",
    )


def add_images_option(parser: argparse.ArgumentParser) -> None:
    what = "A CSV of images, with `file` and `label`."
    add_data_option(parser, "--manifest", "colorectal/manifest.csv", what)


def read_sample(manifest: Path, count: int, side_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Images in a random order, and the numbers of their classes."""
    with manifest.open(newline="") as file:
        rows = list(csv.DictReader(file))
    rows = random.Random(0).sample(rows, min(count, len(rows)))
    images = (Image.open(manifest.parent / row["file"]).convert("RGB") for row in rows)
    patches = np.stack([np.asarray(image.resize((side_px, side_px))) for image in images])
    return patches, np.unique([row["label"] for row in rows], return_inverse=True)[1]

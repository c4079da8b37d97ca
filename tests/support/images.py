"""Small synthetic images whose class a model can learn from a few labels."""

import csv

import numpy as np
from PIL import Image

CLASSES = ("low", "middle", "high")
_COLOURS = np.array([[225, 170, 200], [180, 110, 170], [110, 50, 130]])


def write_image(path, grade, seed, side=32):
    noise = np.random.default_rng(seed).normal(0, 12 + 8 * grade, (side, side, 1))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((_COLOURS[grade] + noise).clip(0, 255).astype(np.uint8)).save(path)


def write_cohort(folder, count=60, *, first=0):
    """Three slides a patient, at two sites. Returns a row for each, with its true label."""
    rows = []
    for number in range(first, first + count):
        grade, patient = number % 3, number // 3
        row = {
            "file": f"slide-{number:03}.png",
            "patient": f"MRN-{patient:04}",
            "site": ("north", "south")[patient % 2],
            "label": CLASSES[grade],
        }
        write_image(folder / row["file"], grade, seed=number)
        rows.append(row)
    return rows


def write_manifest(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_features(path, rows):
    """A table of two features that tell the classes apart."""
    table = [
        {"file": row["file"], "f0": CLASSES.index(row["label"]), "f1": number / 100}
        for number, row in enumerate(rows)
    ]
    return write_manifest(path, table)

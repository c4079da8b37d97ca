import numpy as np

from tests.support.images import write_manifest


def two_hospitals(study, folder, *, unread=()):
    """Labels depend only on the hospital, and so do the features."""
    rng, rows, features = np.random.default_rng(0), [], []
    for number in range(240):
        site, split = number % 2, ("", "", "test", "")[number // 2 % 4]
        label = ("benign", "cancer")[site if rng.random() < 0.86 else 1 - site]
        rows.append(
            {"file": f"s{number}", "patient": f"MRN-{number}", "split": split}
            | {"site": ("north", "south")[site], "label": "" if split in unread else label}
        )
        features.append({"file": f"s{number}", "f0": 6 * site + rng.normal(), "f1": rng.normal()})
    write_manifest(folder / "cohort.csv", rows)
    table = write_manifest(folder / "features.csv", features)
    study.import_folder(folder, manifest="cohort.csv", features=str(table))

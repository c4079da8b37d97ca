"""The time and memory of one round on generated features, for each strategy. Linux only."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Annotated

import numpy as np
import typer

from pathal.labels import LabelScheme
from pathal.rounds.settings import STRATEGY_NAMES, RoundSettings
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.round import run_round
from pathal_worker.learning.state import CohortState, Standing

FEATURES = 1568
GRADES = 6
PATCHES_A_GRADE = 2000


def measure(settings: RoundSettings, slides: int, patches: int, labelled: int) -> str:
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((GRADES, PATCHES_A_GRADE, FEATURES), dtype=np.float32)
    library = (noise + 0.1 * noise[:, :1]).astype(np.float16)
    grade = rng.integers(GRADES, size=slides)
    drawn = rng.integers(PATCHES_A_GRADE, size=(slides, patches))
    bags = FeatureBags(slides, lambda row: library[grade[row], drawn[row]])
    known = np.arange(slides) < labelled
    standing = np.where(known, Standing.LABELLED, Standing.UNLABELLED)
    state = CohortState(standing, np.where(known, grade, -1), np.arange(slides) // 4)

    start = time.process_time()
    run_round(bags, state, LabelScheme.from_text("isup"), settings)
    seconds = time.process_time() - start
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{settings.strategy:<18}{seconds:6.1f} s of CPU{peak_gb:6.1f} GB"


def main(
    strategies: Annotated[list[str] | None, typer.Argument(help="Unset: all of them.")] = None,
    slides: int = 100_000,
    patches: int = 1,
    labelled: int = 5000,
    batch: int = 500,
) -> None:
    # A process for each, so that a peak is that strategy's own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in strategies or [name for name in STRATEGY_NAMES if name != "auto"]:
            settings = RoundSettings.model_validate({"strategy": name, "informative": batch})
            print(pool.submit(measure, settings, slides, patches, labelled).result(), flush=True)


if __name__ == "__main__":
    typer.run(main)

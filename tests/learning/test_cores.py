import os
import subprocess
import sys
import time

import pytest

from pathal.core.machine import CORES
from pathal_worker.cores import meanwhile, on_all_cores

ROUND = """
import hashlib
import numpy as np
from pathal.core.labels import LabelScheme
from pathal.core.round_settings import RoundSettings
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.round import run_round
from pathal_worker.learning.state import CohortState

rng, rows = np.random.default_rng(0), np.arange(2500)
bags = [rng.normal(row % 3 / 4, size=(rng.integers(1, 20), 100)) for row in rows]
state = CohortState((rows < 300).astype(int), np.where(rows < 300, rows % 3, -1), rows // 4)
scheme = LabelScheme.from_text("a,b,c")
result = run_round(FeatureBags.from_arrays(bags), state, scheme, RoundSettings())
arrays = result.predictions.probabilities, result.evidence.loss_trace, result.evidence.map_xy
print(result.decisions, hashlib.sha256(b"".join(map(np.ndarray.tobytes, arrays))).hexdigest())
"""


@pytest.mark.long
def test_a_round_is_the_same_to_the_last_bit_on_any_number_of_cores():
    one, several = (
        subprocess.check_output([sys.executable, "-c", ROUND], env=os.environ | threads)
        for threads in ({"OMP_NUM_THREADS": "1"}, {"OMP_NUM_THREADS": "3"})
    )
    assert one == several


def test_results_come_in_order_and_few_items_are_drawn_ahead():
    items = iter(range(1000))
    results = on_all_cores(lambda item: -item, items)
    assert [next(results) for _ in range(3)] == [0, -1, -2]
    assert next(items) == 3 + 2 * CORES


def test_a_task_beside_a_block_ends_with_it_and_either_may_fail():
    with pytest.raises(InterruptedError), meanwhile(lambda: time.sleep(0.05)) as task:
        raise InterruptedError
    assert task.done()
    with pytest.raises(ZeroDivisionError), meanwhile(lambda: 1 / 0):
        pass

"""When to stop: what another round is likely to add to the test score."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pathal.core.metrics import Score
from pathal.core.schemas import Output

MIN_POINTS = 3
WORTHWHILE_GAIN = 0.005
# A score from before most of the test set was read is a score on other slides.
COMPARABLE_SHARE = 0.8
# How fast a learning curve may flatten: its distance from the ceiling is readings ** -exponent.
EXPONENTS = np.geomspace(0.3, 3, 12)
# How far a score may stray from the curve, in standard errors. Rounds share their test slides,
# so most of a score's error is the same for all of them.
SCATTERS = np.geomspace(0.25, 2, 8)
DRAWS = 2000

Verdict = Literal["continue", "stop", "unclear"]
VERDICTS: dict[Verdict, str] = {
    "continue": "so another round looks worthwhile",
    "stop": "so the model has little more to gain from them",
    "unclear": "so the scores cannot yet tell whether another round is worthwhile",
}


class Advice(Output):
    """In the test score's own unit. A gain of 0.005 counts as worthwhile."""

    next_readings: int
    expected_gain: float
    low: float = Field(
        description="With `high`, a 90% interval for the change in the test score, chance included."
    )
    high: float
    verdict: Verdict
    sentence: str


def advise(rounds: Sequence[tuple[int, Score]], next_readings: int) -> Advice | None:
    """`rounds` holds the readings used and the test score of each round, oldest first.

    None until there are scores at three different counts of readings.
    """
    enough = COMPARABLE_SHARE * max((score.slides for _, score in rounds), default=0)
    latest = {readings: score for readings, score in rounds if readings and score.slides >= enough}
    if len(latest) < MIN_POINTS or next_readings < 1:
        return None
    gains, changes = _draw_gains(latest, next_readings)
    least, gain, most = np.percentile(gains, [5, 50, 95]).tolist()
    low, high = np.percentile(changes, [5, 95]).tolist()
    verdict: Verdict = "unclear"
    if most < WORTHWHILE_GAIN:
        verdict = "stop"
    elif least > 0 and gain >= WORTHWHILE_GAIN:
        verdict = "continue"
    metric = "QWK" if rounds[-1][1].metric == "qwk" else "accuracy"
    effect = (
        f"change {metric} by about {gain:+.3f}" if round(gain, 3) else f"leave {metric} as it is"
    )
    return Advice(
        next_readings=next_readings,
        expected_gain=gain,
        low=low,
        high=high,
        verdict=verdict,
        sentence=(
            f"{next_readings:,} more readings should {effect} "
            f"({low:+z.3f} to {high:+z.3f} on this test set), {VERDICTS[verdict]}."
        ),
    )


def _draw_gains(scores: dict[int, Score], next_readings: int) -> NDArray[np.float64]:
    """Draws from the posterior of a power law through the scores.

    The first row is the curve's gain, and the second the change in a score that strays from it.
    """
    readings = np.array(list(scores), dtype=float)
    values = np.array([score.value for score in scores.values()])
    errors = np.array([_standard_error(score) for score in scores.values()])
    first, now = readings.min(), readings.max()
    fits = []
    for exponent, scatter in product(EXPONENTS, SCATTERS):
        shortfall = (readings / first) ** -exponent
        weight = (scatter * errors) ** -2
        x = shortfall - np.average(shortfall, weights=weight)
        y = values - np.average(values, weights=weight)
        # The 4 is a weak prior: the whole rise of a curve is seldom above a half.
        precision = weight @ x**2 + 4
        rise = -weight @ (x * y) / precision
        misfit = weight @ y**2 - rise**2 * precision
        evidence = (np.log(weight).sum() - np.log(weight.sum() * precision) - misfit) / 2
        step = (now / first) ** -exponent - ((now + next_readings) / first) ** -exponent
        fits.append((evidence, rise * step, step / np.sqrt(precision), scatter))
    evidences, means, deviations, scatters = np.array(fits).T
    odds = np.exp(evidences - evidences.max())
    rng = np.random.default_rng(0)
    drawn = rng.choice(len(fits), DRAWS, p=odds / odds.sum())
    gains = rng.normal(means[drawn], deviations[drawn])
    changes = rng.normal(gains, np.sqrt(2) * scatters[drawn] * errors[readings.argmax()])
    return np.stack([gains, changes]).clip(max=1 - scores[int(now)].value)


def _standard_error(score: Score) -> float:
    # A score without an interval gets the widest error that an accuracy can have.
    return (score.high - score.low) / 3.92 or float(0.5 / np.sqrt(score.slides))

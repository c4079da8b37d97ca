"""What decisions do to a slide, and how it then stands. Studies and the simulator share this."""

from dataclasses import dataclass, replace
from typing import Generic, Self, TypeVar

from pathal.core.round_settings import Decision, Standing

Class = TypeVar("Class")


@dataclass(frozen=True)
class Effect:
    queues: bool = False
    guesses: bool = False  # The model's answer becomes the slide's pseudo-label.
    enters_pool: bool = False  # Which ends its pseudo-label.
    leaves_pool: bool = False


EFFECTS = {
    Decision.INFORMATIVE: Effect(queues=True),
    Decision.CONFIDENT: Effect(guesses=True),
    Decision.NOISY: Effect(enters_pool=True),
    Decision.RETURN_ORIGINAL: Effect(leaves_pool=True),
    Decision.RETURN_PSEUDO: Effect(guesses=True, leaves_pool=True),
}


@dataclass(frozen=True, slots=True)
class Position(Generic[Class]):
    """What is known of a slide of the training set. `guess` is its pseudo-label."""

    label: Class | None = None
    is_reviewed: bool = False
    is_waiting: bool = False  # Queued or disputed.
    is_pooled: bool = False
    guess: Class | None = None
    guess_is_from_pool: bool = False

    def role(self) -> tuple[Standing, Class | None]:
        """Its standing in the next round, and the class to train on."""
        if self.is_waiting:
            return Standing.WAITING, None
        if self.is_reviewed:
            return Standing.REVIEWED, self.label
        if self.guess is not None and self.guess_is_from_pool:
            return Standing.RETURNED, self.guess
        if self.is_pooled:
            return Standing.POOLED, None
        if self.label is not None:
            return Standing.LABELLED, self.label
        if self.guess is not None:
            return Standing.PSEUDO_LABELLED, self.guess
        return Standing.UNLABELLED, None

    def after(self, decision: Decision, prediction: Class | None) -> Self:
        effect = EFFECTS[decision]
        position = self.without_guess() if effect.enters_pool else self
        if effect.guesses:
            position = replace(position, guess=prediction, guess_is_from_pool=effect.leaves_pool)
        return replace(
            position,
            is_waiting=self.is_waiting or effect.queues,
            is_pooled=effect.enters_pool or (self.is_pooled and not effect.leaves_pool),
        )

    def without_guess(self) -> Self:
        return replace(self, guess=None, guess_is_from_pool=False)

    def answered(self, label: Class) -> Self:
        return replace(self, label=label, is_waiting=False)

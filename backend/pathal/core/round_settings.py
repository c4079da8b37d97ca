"""What an admin can ask of a round, and the words for what a round decides."""

from enum import IntEnum, StrEnum
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

MAX_SET_SIZE = 1_000_000


class Learner(BaseModel, frozen=True):
    """What trains a round's model, and so which slides it can pseudo-label and which it doubts."""

    title: str
    # If not, it makes only those that it is sure of, and each round decides them afresh.
    trains_on_pseudo_labels: bool
    # If not, a grade is the rounded mean of its probabilities, as in the papers.
    gives_median_grade: bool
    has_classifier: bool  # Its frozen model is kernel models with their landmarks, not a network.


# Each is a file of that name in the worker's learning/learners.
LEARNERS = {
    "kernel": Learner(
        title="Patch detectors and kernel models",
        trains_on_pseudo_labels=False,
        gives_median_grade=True,
        has_classifier=True,
    ),
    "attention": Learner(
        title="Attention network",
        trains_on_pseudo_labels=True,
        gives_median_grade=False,
        has_classifier=False,
    ),
}


class Strategy(BaseModel, frozen=True):
    """A selector, which ranks slides for reading, with what goes with it unless a round says.

    That is a learner, and the shares of the training set to pseudo-label and to flag.
    """

    title: str
    learner: str = "attention"
    confident: float = 0
    noisy: float = 0


# Each selects by the function `rank` in the worker's file of that name, in learning/strategies.
STRATEGIES = {
    "auto": Strategy(title="Automatic", learner="kernel", confident=0.05, noisy=0.01),
    "pathal": Strategy(title="PathAL", confident=0.05, noisy=0.01),
    "random": Strategy(title="Random"),
    "least-confidence": Strategy(title="Least confidence"),
    "margin": Strategy(title="Margin"),
    "entropy": Strategy(title="Entropy"),
    "badge": Strategy(title="BADGE"),
    "mc-dropout": Strategy(title="Monte Carlo dropout"),
    "qbc": Strategy(title="Query by committee"),
    "vaal": Strategy(title="VAAL"),
    "core-set": Strategy(title="Core set"),
}
if TYPE_CHECKING:
    StrategyName = str
    LearnerName = str
else:
    StrategyName = Literal[*STRATEGIES]
    LearnerName = Literal[*LEARNERS]


class Standing(IntEnum):
    UNLABELLED = 0
    LABELLED = 1  # A person's label: trained on, and may be flagged.
    REVIEWED = 2  # A verdict: trained on, and never flagged.
    PSEUDO_LABELLED = 3  # Trained on, and can be queued once nothing is unlabelled.
    POOLED = 4  # Flagged: not trained on, and ranked along with the unlabelled slides.
    RETURNED = 5  # Back from the pool with a pseudo-label: trained on, never flagged or queued.
    WAITING = 6  # Queued or disputed: in the training set, but neither trained on nor selected.
    HELD_OUT = 7  # Only predicted.


class Decision(StrEnum):
    INFORMATIVE = "informative"
    CONFIDENT = "confident"
    NOISY = "noisy"
    RETURN_ORIGINAL = "return-original"
    RETURN_PSEUDO = "return-pseudo"


class Complexity(StrEnum):
    """In the order of a round's evidence, where 0 is easy."""

    EASY = "easy"
    MEDIUM = "medium"
    HARD = "hard"


class Recipe(BaseModel, frozen=True, extra="forbid"):
    """How the finetune engine trains. The defaults are PathAL's."""

    # No prefix such as `hf-hub:` fits, so a name cannot reach for a stranger's files.
    network: str = Field(default="efficientnet_b0", pattern=r"^\w[\w.-]{0,99}$")
    pretrained: bool = True
    patch_size_px: int = Field(default=256, ge=32, le=1024)
    # A training step holds the activations of every patch of two slides or more.
    max_patches: int = Field(default=36, ge=1, le=128, description="Of a slide: the bluest.")
    augment: bool = Field(default=True, description="Flip, turn and tint patches at random.")
    learning_rate: float = Field(default=3e-4, gt=0, le=1)
    batch_patches: int = Field(
        default=72, ge=2, le=4096, description="Patches in a step, which takes at least 2 slides."
    )
    epochs: int = Field(default=30, ge=1, le=1000)
    stop_at_accuracy: float | None = Field(
        default=None, gt=0, le=1, description="End training once this share of its labels is met."
    )


def _from_scratch(network: str, stop_at_accuracy: float) -> Recipe:
    return Recipe(
        network=network,
        pretrained=False,
        patch_size_px=128,
        augment=False,
        learning_rate=1.5e-4,
        batch_patches=32,
        epochs=200,
        stop_at_accuracy=stop_at_accuracy,
    )


RECIPES = {
    "pathal": Recipe(),
    "resnet18": _from_scratch("resnet18", 0.98),
    "densenet121": _from_scratch("densenet121", 0.94),
}


def _named_recipe(value: object) -> object:
    if isinstance(value, str) and value not in RECIPES:
        raise ValueError(f"the named recipes are {', '.join(RECIPES)}")
    return RECIPES[value] if isinstance(value, str) else value


def _count_or_fraction(value: object) -> object:
    # 1.0 is refused: it could mean one slide or all of them.
    is_count = type(value) is int and 0 <= value <= MAX_SET_SIZE
    if not is_count and not (type(value) is float and 0 <= value < 1):
        raise ValueError(
            f"give a whole number of slides up to {MAX_SET_SIZE:,}, or a fraction below 1"
        )
    return value


def _switch_means_ranked(value: object) -> object:
    return ("ranked" if value else "off") if isinstance(value, bool) else value


SetSize = Annotated[int | float, BeforeValidator(_count_or_fraction)]
PatientAware = Literal["off", "random", "ranked"]
Engine = Literal["frozen", "finetune"]


class RoundSettings(BaseModel, frozen=True, extra="forbid"):
    """A set's size is a count of slides or, below 1, a fraction of the training set."""

    strategy: StrategyName = "auto"
    learner: LearnerName | None = Field(
        default=None, description="Unset: `kernel` with `auto`, else `attention`."
    )
    question: str | None = Field(
        default=None,
        max_length=40,
        description="The key of the question to learn, which needs classes. Unset: the first.",
    )
    informative: SetSize = Field(default=0.1, description="Slides to queue for pathologists.")
    confident: SetSize | None = Field(
        default=None,
        description="Slides to pseudo-label; `kernel` takes only those that it is sure of. "
        "Unset: 5% with `auto` and `pathal`, else none.",
    )
    noisy: SetSize | None = Field(
        default=None,
        description="Labels to flag. Unset: 1% with `auto` and `pathal`, else none; "
        "`kernel` then takes only those that are likely wrong.",
    )
    held_out: SetSize = Field(
        default=0,
        description="Labels of the test and sealed sets to send to review, drawn at random. "
        "A fraction is of those that no reviewer has settled.",
    )
    patient_aware: Annotated[
        PatientAware,
        BeforeValidator(_switch_means_ranked, json_schema_input_type=PatientAware | bool),
    ] = Field(default="off", description="Take one slide a patient. `true` means `ranked`.")
    o2u: bool = Field(default=True, description="Off: rank by the trained model's plain entropy.")
    curriculum: bool = Field(default=True, description="Off: complexity limits no set.")
    engine: Engine = "frozen"
    recipe: Annotated[
        Recipe, BeforeValidator(_named_recipe, json_schema_input_type=Recipe | str)
    ] = Field(default=Recipe(), description=f"For `finetune`; or one of {', '.join(RECIPES)}.")
    seed: int = Field(default=0, ge=0, lt=2**31)

    @property
    def learner_name(self) -> LearnerName:
        return self.learner or STRATEGIES[self.strategy].learner

    @property
    def learning(self) -> Learner:
        return LEARNERS[self.learner_name]

    @property
    def ends_pseudo_labels(self) -> bool:
        """Whether those of earlier rounds end when this one is published."""
        return not (self.learning.trains_on_pseudo_labels or self.is_audit)

    @property
    def is_pathal(self) -> bool:
        return self.strategy == "pathal"

    @property
    def is_audit(self) -> bool:
        """It only flags labels: it asks for no reading, and leaves pseudo-labels as they are."""
        return not (self.informative or self.set_sizes(1)[1])

    def held_out_count(self, labels: int) -> int:
        return _count(self.held_out, labels)

    def set_sizes(self, training_slides: int) -> tuple[int, int, int]:
        """The informative, confident and noisy counts for a training set of this size."""
        usual = STRATEGIES[self.strategy]
        return (
            _count(self.informative, training_slides),
            _count(usual.confident if self.confident is None else self.confident, training_slides),
            _count(usual.noisy if self.noisy is None else self.noisy, training_slides),
        )


def _count(size: float, total: int) -> int:
    return max(1, round(size * total)) if 0 < size < 1 else int(size)


# The rows of the PathAL paper's ablation table, as changes to a round's settings.
ABLATION: dict[str, dict[str, object]] = {
    "Random": {"strategy": "random"},
    "O2U entropy": {"strategy": "pathal", "confident": 0, "noisy": 0},
    "O2U entropy, noisy removal": {"strategy": "pathal", "confident": 0},
    "O2U entropy, pseudo-labels": {"strategy": "pathal", "noisy": 0},
    "PathAL without O2U and curriculum": {"strategy": "pathal", "o2u": False, "curriculum": False},
    "PathAL": {"strategy": "pathal"},
}

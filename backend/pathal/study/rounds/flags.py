"""Why a round flagged a label, in words, from the numbers that it stored."""

from pathal.core.round_settings import Complexity


def flag_reason(
    rank: int,
    doubt: float | None,
    rival: str | None,
    complexity: Complexity | None,
    loss: float | None,
) -> str:
    """`auto` gives a rival class, and a doubt if it can. The other strategies go by the loss."""
    if doubt is not None:
        grounds = f"the chance that the label is wrong is put at {doubt:.0%}"
    elif rival is not None:
        grounds = "the model tells the classes apart too poorly to put a chance on it"
    else:
        grounds = f"{complexity} slide, with a loss of {loss:+.2f} against the mean"
    return f"Number {rank} by doubt: {grounds}."

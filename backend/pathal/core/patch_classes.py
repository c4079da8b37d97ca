"""What a patch, and so a mark or a place on the model's map, can be.

A label scheme has *patch classes*, of which the first is the background.
"""

import re

from pathal.core.labels import BENIGN_NAMES, GRADE_GROUPS, LabelScheme

PATTERNS = (3, 4, 5)
BACKGROUND = "background"
HEALTHY_NAMES = BENIGN_NAMES | {"normal"}
NEGATIVE_NAMES = HEALTHY_NAMES | {BACKGROUND, "no"}

# With CAMELYON's groups.
_BACKGROUND_NAMES = NEGATIVE_NAMES | {"_2", "exclusion"}
_LESION_NAMES = {"", "_0", "_1", "tumor", "tumour", "metastases", "cancer", "positive"}
# As an export calls a mark that has no class of its own.
_LESION_NAMES |= {"marked region", *(f"isup {group}" for group in GRADE_GROUPS.values())}
_PATTERN = re.compile(r"(?:gleason|gp?)?[ _]?(?:pattern|grade)?[ _]?([345])(?:\+\1)?")


def patch_classes(scheme: LabelScheme) -> tuple[str, ...]:
    """Where no class is plainly negative, each may have patches of its own."""
    classes = scheme.classes
    if scheme.kind == "isup":
        return ("benign", *(f"pattern {pattern}" for pattern in PATTERNS))
    if scheme.ordered:
        return classes
    negative = next((name for name in classes if name.casefold() in NEGATIVE_NAMES), None)
    return (negative or BACKGROUND, *(name for name in classes if name != negative))


def classes_shown(scheme: LabelScheme) -> dict[str, list[str]]:
    """For each positive label, or Gleason score, the patch classes that such a slide must have."""
    if scheme.kind != "isup":
        return {name: [name] for name in patch_classes(scheme)[1:]}
    return {
        score: [f"pattern {pattern}" for pattern in dict.fromkeys(score.split("+"))]
        for score in GRADE_GROUPS
    }


def classes_named(name: str | None, scheme: LabelScheme) -> list[int]:
    """The patch classes that a mark of this name may be, or none if the name is unknown.

    A lesion of no stated class may be any but the background. The slide's label then says which.
    """
    key = (name or "").strip().casefold()
    known = [each.casefold() for each in patch_classes(scheme)]
    if key in known:
        return [known.index(key)]
    if scheme.kind == "isup" and (pattern := _PATTERN.fullmatch(key)):
        return [1 + PATTERNS.index(int(pattern[1]))]
    if key in _BACKGROUND_NAMES:
        return [0]
    return list(range(1, len(known))) if key in _LESION_NAMES else []

"""A round's maps and areas, in the classes of today."""

import numpy as np

from pathal.core.areas.class_map import LEVELS, Levels
from pathal.core.areas.schemas import Areas
from pathal.core.patch_classes import patch_classes
from pathal.study.models.rounds import Round


class MapClasses:
    """Classes that have been merged since the round add up."""

    def __init__(self, round_: Round) -> None:
        now = round_.names_now
        self.names_now = {name: now.get(name, name) for name in patch_classes(round_.scheme)}
        self.names = list(dict.fromkeys(self.names_now.values()))  # The background first.

    def levels(self, stored: Levels) -> Levels:
        belongs = np.equal.outer(list(self.names_now.values()), self.names).astype(np.float32)
        return np.asarray((stored @ belongs).clip(max=LEVELS), np.uint8)

    def areas(self, stored: Areas | None) -> Areas | None:
        return stored and stored.renamed(self.names_now)

"""From the points and outlines on a slide to the patches that they mean."""

from collections.abc import Sequence

import numpy as np
import shapely

from pathal.core.patch_classes import classes_named
from pathal.sources.manifests.marks import Mark
from pathal_worker.learning.findings import Findings
from pathal_worker.learning.state import Flags, Integers


def marked_patches(
    marks: Sequence[Mark],
    patches: Sequence[tuple[int, int, int]],
    findings: Findings,
    denied: Sequence[Mark] = (),
) -> Flags:
    """[patches, patch classes], for `CohortState.marks`. A patch is x, y and size, as marks count.

    Background wins, since it is drawn inside a lesion to cut a hole in it. Each of `denied` says
    that its place is not of its class. That wins too, and leaves the other classes open.
    """
    boxes = np.array(patches, float).reshape(-1, 3)
    centres = shapely.STRtree(shapely.points(boxes[:, :2] + boxes[:, 2:] / 2))
    size = boxes[:, 2].max(initial=1)
    marked = np.zeros((len(boxes), len(findings.patch_classes)), bool)
    for mark in marks:
        if not (classes := classes_named(mark.name, findings.scheme)):
            continue
        for part in shapely.get_parts(mark.geometry):
            # A hole that is smaller than a patch does not make the patch background.
            reach = None if classes == [0] and part.area else size
            marked[_meant_by(part, centres, reach)[:, None], classes] = True
    marked[marked[:, 0], 1:] = False
    ruled_out = np.zeros_like(marked)
    for mark in denied:
        if classes := classes_named(mark.name, findings.scheme):
            for part in shapely.get_parts(mark.geometry):
                ruled_out[_meant_by(part, centres, size)[:, None], classes] = True
    marked &= ~ruled_out
    is_open = ruled_out.any(axis=1) & ~marked.any(axis=1)
    marked[is_open] = ~ruled_out[is_open]
    return marked


def _meant_by(part: shapely.Geometry, centres: shapely.STRtree, reach: float | None) -> Integers:
    """The patches whose centres it covers, or else the nearest one within `reach` of its middle."""
    found = centres.query(part, "covers")
    if reach and not len(found):
        found = centres.query_nearest(shapely.point_on_surface(part), reach, all_matches=False)
    return np.asarray(found, np.int64)

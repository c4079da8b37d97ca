"""Drawing and recording a sample of the labels that a round knew or gave."""

import random
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from sqlalchemy import insert

from pathal.platform.database import Session
from pathal.study.models.draws import Sample, SampleItem, SampleKind
from pathal.study.models.rounds import Round


def draw_uniformly(
    session: Session,
    kind: SampleKind,
    round_: Round,
    labels: Mapping[UUID, str],
    size: int,
    seed: int,
) -> tuple[Sample, list[UUID]]:
    """`labels` is the population, in the round's own words and order."""
    drawn = random.Random(seed).sample(list(labels), min(size, len(labels)))
    class_ids = dict(zip(round_.scheme.classes, round_.class_ids, strict=True))
    sample = Sample(kind=kind, population=len(labels), size=len(drawn), seed=seed)
    items = [{"slide_id": each, "class_id": class_ids[labels[each]]} for each in drawn]
    record_sample(session, round_, sample, items)
    return sample, drawn


def record_sample(
    session: Session, round_: Round, sample: Sample, items: Sequence[dict[str, Any]]
) -> None:
    sample.project_id, sample.round_id = round_.project_id, round_.id
    sample.readings_per_slide = round_.project.options.readings_per_slide
    session.add(sample)
    session.flush()
    rows = [item | {"sample_id": sample.id, "place": place} for place, item in enumerate(items)]
    if rows:
        session.connection().execute(insert(SampleItem), rows)

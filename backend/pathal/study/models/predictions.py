from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pathal.core.areas.schemas import Areas
from pathal.platform.columns import Base, Document, Key


class Prediction(Base):
    """A model's answer about one slide, which need not be the project's, or why it has none."""

    __tablename__ = "predictions"

    id: Mapped[Key]
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    file: Mapped[str | None]
    patient: Mapped[str | None]
    row: Mapped[int | None]
    model_label: Mapped[str | None]
    model_confidence: Mapped[float | None]
    probabilities: Mapped[dict[str, float]] = mapped_column(Document(dict[str, float]))
    model_areas: Mapped[Areas | None] = mapped_column(Document(Areas))
    problem: Mapped[str | None]
    warnings: Mapped[str | None]
    unlike_training: Mapped[bool | None]
    label: Mapped[str | None]  # The manifest's, which is only scored against.
    # With a label: its site, its scanner and its cells in other columns.
    groups: Mapped[dict[str, str] | None] = mapped_column(Document(dict[str, str]))

    # By these an erasure and the seal know the slide, whatever it is called there.
    path: Mapped[str | None]
    content_hash: Mapped[str | None]
    fingerprint: Mapped[str | None]
    feature_key: Mapped[str | None]

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pathal.platform.columns import Base


class Erased(Base):
    """The digest of something that an erased patient was known by. See `erasure.memory`."""

    __tablename__ = "erased"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)

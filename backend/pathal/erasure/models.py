import hashlib

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from pathal.columns import Base


class Erased(Base):
    """The digest of an erased patient's identifier or slide path, so that no import restores it."""

    __tablename__ = "erased"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    digest: Mapped[str] = mapped_column(primary_key=True)


def digest_of(name: object) -> str:
    return hashlib.sha256(str(name).casefold().encode()).hexdigest()

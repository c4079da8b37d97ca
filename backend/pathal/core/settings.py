"""Configuration, read from `PATHAL_*` environment variables."""

import os
from email.utils import parseaddr
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from pathal.core.buckets import refuse_bucket
from pathal.core.errors import PathalError
from pathal.core.mail_server import MailServer, is_address


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PATHAL_", env_ignore_empty=True)

    home: Path = Path("~/.pathal")
    database_url: str | None = None
    broker_url: str | None = None
    public_url: str | None = None
    static_folder: Path = Path(__file__).parents[1] / "static"
    import_folders: Annotated[list[Path], NoDecode] = []
    session_hours: float = Field(default=12, gt=0)
    lease_seconds: float = Field(default=900, gt=0)
    heartbeat_seconds: float = Field(default=5, gt=0)
    max_upload_bytes: int = Field(default=20 * 2**30, gt=0)
    log_level: Literal["info", "warning", "error"] = "warning"
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_name_claim: str = "email"
    smtp_url: SecretStr | None = None
    mail_from: str = ""

    @field_validator("home")
    @classmethod
    def _make_absolute(cls, home: Path) -> Path:
        refuse_bucket(home)
        return home.expanduser().resolve()

    @field_validator("import_folders", mode="before")
    @classmethod
    def _split_like_path(cls, folders: str | list[Path]) -> list[Path]:
        refuse_bucket(str(folders))
        names = folders.split(os.pathsep) if isinstance(folders, str) else folders
        return [Path(name).expanduser().resolve() for name in names if name]

    @model_validator(mode="after")
    def _check_mail(self) -> Self:
        has_sender = self.mail_from.isprintable() and is_address(parseaddr(self.mail_from)[1])
        if self.mail_server and not (has_sender and self.public_url):
            raise PathalError(
                "PATHAL_SMTP_URL needs the sender's address in PATHAL_MAIL_FROM, and "
                "PATHAL_PUBLIC_URL for the links."
            )
        return self

    @property
    def mail_server(self) -> MailServer | None:
        return MailServer.at(self.smtp_url.get_secret_value()) if self.smtp_url else None

    @property
    def features_folder(self) -> Path:
        return self.home / "features"

    @property
    def rounds_folder(self) -> Path:
        return self.home / "rounds"

    def cache_folder(self, project_id: int) -> Path:
        """What a project's rounds keep for the next one. It is not backed up."""
        return self.home / "cache" / str(project_id)

    @property
    def uploads_folder(self) -> Path:
        return self.home / "uploads"

"""Configuration, read from `PATHAL_*` environment variables."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from pathal.core.buckets import refuse_bucket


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

    @property
    def features_folder(self) -> Path:
        return self.home / "features"

    @property
    def rounds_folder(self) -> Path:
        return self.home / "rounds"

    @property
    def uploads_folder(self) -> Path:
        return self.home / "uploads"

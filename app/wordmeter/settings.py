"""The service's settings, read from `WORDMETER_*` variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB, GIB = 2**20, 2**30

Scope = Literal["use", "read", "write"]

FRESH_SECONDS = 1.0
"""How long an API process trusts what it has read about aliases, versions and keys."""


class Settings(BaseSettings):
    """Every setting, with its default. `docs/operations.md` says what each one does."""

    model_config = SettingsConfigDict(env_prefix="WORDMETER_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".wordmeter")
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    storage_url: SecretStr | None = None

    max_body_bytes: PositiveInt = 256 * MIB
    max_file_bytes: PositiveInt = 8 * GIB
    max_series: PositiveInt = 50_000_000
    max_series_length: PositiveInt = 2_000_000
    max_large_requests: PositiveInt = 64
    max_queued_jobs: PositiveInt = 1000
    max_job_seconds: PositiveFloat = 6 * 3600
    model_cache_bytes: PositiveInt = 512 * MIB
    max_collection_bytes: PositiveInt = 8 * GIB
    lease_seconds: PositiveFloat = 15

    def embedded(self, name: str) -> Path:
        """Return the path of a part of the embedded store, whose folder only its owner can open."""
        home = self.home.expanduser().resolve()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return home / name

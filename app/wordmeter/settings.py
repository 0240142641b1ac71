"""The service's settings, read from `WORDMETER_*` variables."""

from pathlib import Path

from pydantic import Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """Every setting, with its default."""

    model_config = SettingsConfigDict(env_prefix="WORDMETER_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".wordmeter")
    """The folder of the embedded database, queue and files."""
    max_body_bytes: PositiveInt = 512 * 2**20
    """A larger request is refused."""
    lease_seconds: PositiveFloat = 10
    """A job whose worker has been silent for this long is given to another."""

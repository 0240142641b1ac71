"""API keys. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence

from sqlalchemy import select, update

from wordmeter.errors import NotFoundError
from wordmeter.store.database import Database
from wordmeter.store.tables import KeyRow, utc_now


class Keys:
    """Makes, finds and revokes keys."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, scopes: Iterable[str]) -> tuple[str, str]:
        """Return a new key's id, and the key itself, which cannot be shown again."""
        key = f"wm_{secrets.token_urlsafe(32)}"
        row = KeyRow(name=name, digest=_digest(key), scopes=sorted(set(scopes)))
        with self._database.begin() as session:
            session.add(row)
        return row.id, key

    def all(self) -> Sequence[KeyRow]:
        """Return every key's row, revoked ones too."""
        with self._database.begin() as session:
            return session.scalars(select(KeyRow).order_by(KeyRow.id)).all()

    def revoke(self, id: str) -> None:
        """Stop a key from working."""
        with self._database.begin() as session:
            if not session.scalar(update(KeyRow).filter_by(id=id).values(revoked_at=utc_now()).returning(KeyRow.id)):
                raise NotFoundError(f"There is no key with the id {id}. `wordmeter keys list` shows the ids.")

    def required(self) -> bool:
        """Whether a key has ever been made."""
        with self._database.begin() as session:
            return session.scalar(select(KeyRow.id).limit(1)) is not None

    def scopes_of(self, key: str) -> list[str] | None:
        """Return what a key may do, or None if it is unknown or revoked."""
        with self._database.begin() as session:
            return session.scalar(select(KeyRow.scopes).filter_by(digest=_digest(key), revoked_at=None))


def _digest(key: str) -> str:
    # A key is 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()

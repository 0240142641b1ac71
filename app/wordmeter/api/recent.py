"""What a process has just read from the database, so that a busy route need not ask each time."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from wordmeter.settings import FRESH_SECONDS

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Keeps answers for FRESH_SECONDS at most, and errors not at all. Requests that come together share one look."""

    def __init__(self, look_up: Callable[[str], Coroutine[Any, Any, Value]]) -> None:
        self._look_up, self._until = look_up, 0.0
        self._looks: dict[str, asyncio.Task[Value]] = {}

    async def get(self, key: str) -> Value:
        """Return the answer for a key."""
        if (now := time.monotonic()) > self._until:
            self._looks, self._until = {}, now + FRESH_SECONDS
        looks = self._looks
        if (look := looks.get(key)) is None:
            look = looks[key] = asyncio.create_task(self._look_up(key))
        try:
            return look.result() if look.done() else await asyncio.shield(look)
        except Exception:
            looks.pop(key, None)
            raise

    def clear(self) -> None:
        """Forget every answer, including those on their way."""
        self._looks = {}

"""Writing a user's file whole, or not at all."""

import os
import secrets
from pathlib import Path


def save_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a file, so that a full disk or a crash leaves what was there before."""
    given = Path(path)
    if given.exists() and not given.is_file():
        # A pipe or a device must be written to, and not replaced.
        given.write_bytes(content)
        return
    target = given.resolve()
    draft = target.with_name(f".wordmeter-{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)

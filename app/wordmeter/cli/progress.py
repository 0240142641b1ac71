"""The progress bar lives in `wordmeter.progress`, since the client shows one too."""

from wordmeter.progress import Bar, progress

__all__ = ["Bar", "progress"]

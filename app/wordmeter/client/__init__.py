"""The Python client. `transport.py` talks to the server, and each other module adds a subject's routes to `Client`."""

from wordmeter.client.collections import Collections
from wordmeter.client.jobs import JobError
from wordmeter.client.pictures import Pictures
from wordmeter.client.transport import UnreachableError
from wordmeter.client.words import WordsAndClasses

__all__ = ["Client", "JobError", "UnreachableError"]


class Client(WordsAndClasses, Collections, Pictures):
    """Talks to a wordmeter server. One client may be shared by threads.

    Series may be a 2-D array, a list of series, a `Batch`, a data frame, an Arrow table, or the path of a file.
    A model is a `Version`, or `name`, `name@3`, `name@latest` or `name@alias`.
    The server's refusals are raised with its message, as the classes of `wordmeter.errors`.
    """

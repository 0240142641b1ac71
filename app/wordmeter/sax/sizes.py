"""The sizes of a SAX word, which the estimator, the route and the command all check alike."""

from typing import Annotated

from pydantic import Field

from wordmeter.schema import Strict
from wordmeter.words.letters import LETTERS, MAX_WORD_SIZE

WordSize = Annotated[int, Field(ge=1, le=MAX_WORD_SIZE, description="The number of letters in a word.")]
AlphabetSize = Annotated[int, Field(ge=2, le=len(LETTERS), description="The number of letters to choose from.")]


class Sizes(Strict):
    """How long a word is, and how fine its letters are."""

    word_size: WordSize = 8
    alphabet_size: AlphabetSize = 8

"""The bases of the pydantic models that users see."""

from pydantic import BaseModel, ConfigDict


class Described(BaseModel):
    """A model whose attribute docstrings go into its JSON schema."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Strict(Described):
    """An unknown field is refused, so that a typo never passes as a default."""

    model_config = ConfigDict(extra="forbid")

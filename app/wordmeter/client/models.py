"""Models, their versions and their aliases."""

import os
from typing import TYPE_CHECKING

from wordmeter.client.body import Body
from wordmeter.client.download import Download
from wordmeter.client.records import Alias, Model, Ref, Version
from wordmeter.client.transport import Transport, route
from wordmeter.errors import InputError

if TYPE_CHECKING:
    from wordmeter import estimator


class Models(Transport):
    """The registry."""

    def models(self) -> list[Model]:
        """List the models by name."""
        return list(self._items(Model, route("/models")))

    def versions(self, name: str | Model) -> list[Version]:
        """List a model's versions, oldest first."""
        return list(self._items(Version, route("/models/{}/versions", name)))

    def version(self, model: Ref) -> Version:
        """Describe a version, with the `meaning` of its letters or classes."""
        return self._get(Version, route("/models/{}", model))

    def delete_model(self, model: Ref) -> None:
        """Delete the version `name@3`, or with a bare name all of them. A version with an alias cannot be deleted."""
        self._request("DELETE", route("/models/{}", model))

    def aliases(self, name: str | Model) -> list[Alias]:
        """List a model's aliases."""
        return list(self._items(Alias, route("/models/{}/aliases", name)))

    def set_alias(self, name: str | Model, alias: str, version: int | Version) -> Alias:
        """Point an alias at a version. Moving `default` changes what the bare name means."""
        if isinstance(version, Version):
            if version.model != str(name):
                raise InputError(f"{version} is not a version of {name}.")
            version = version.version
        reply = self._request("PUT", route("/models/{}/aliases/{}", name, alias), json={"version": version})
        return self._read(Alias, reply)

    def delete_alias(self, name: str | Model, alias: str) -> None:
        """Remove an alias. Its version stays."""
        self._request("DELETE", route("/models/{}/aliases/{}", name, alias))

    def export(self, model: Ref, path: str | os.PathLike[str] | None = None) -> Download:
        """Return a version's model file, and write it to `path` if given. `wordmeter.load_model` takes either."""
        return Download.of(self._request("GET", route("/models/{}/export", model)), path)

    def import_model(self, name: str, model: "str | os.PathLike[str] | bytes | estimator.Model") -> Version:
        """Add a model file, or a model that was fitted in Python, as a new version of `name`."""
        if isinstance(model, str | os.PathLike):
            body = Body.of_file(model)
        elif isinstance(model, bytes):
            body = Body.of_bytes(model)
        else:
            from wordmeter.model_file import dump_model

            body = Body.of_bytes(dump_model(model))
        return self._read(Version, self._request("POST", route("/models/{}/import", name), body=body, repeatable=False))

"""Commands for API keys."""

import time

import click

from wordmeter.cli.serving import open_store


@click.group()
def keys() -> None:
    """Make, list and revoke API keys.

    Once one has been made, every request needs one.
    """


def _let_replicas_notice() -> None:
    from wordmeter.settings import FRESH_SECONDS

    time.sleep(FRESH_SECONDS)


@keys.command()
@click.argument("name")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    required=True,
    type=click.Choice(["use", "read", "write"]),
    help="Use models, read meter data, or change anything. Repeat it for several.",
)
def create(name: str, scopes: tuple[str, ...]) -> None:
    """Print a new key for the holder NAME. It cannot be shown again."""
    id, key = open_store().keys.create(name, scopes)
    _let_replicas_notice()
    click.echo(f"Made the key with the id {id}:", err=True)
    click.echo(key)


@keys.command("list")
def list_keys() -> None:
    """Print each key's id, state, scopes and holder."""
    for key in open_store().keys.all():
        click.echo(f"{key.id}  {'revoked' if key.revoked_at else 'active':7}  {','.join(key.scopes):14}  {key.name}")


@keys.command()
@click.argument("id")
def revoke(id: str) -> None:
    """Stop the key with this ID from working."""
    open_store().keys.revoke(id)
    _let_replicas_notice()

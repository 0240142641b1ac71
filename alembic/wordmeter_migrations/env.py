"""Alembic's entry point. Its own command line gets the database that the settings name."""

from contextlib import nullcontext

from alembic import context

from wordmeter.settings import Settings
from wordmeter.store.database import Database
from wordmeter.store.tables import Base

given = context.config.attributes.get("connection")
with nullcontext(given) if given else Database(Settings()).engine.begin() as connection:
    context.configure(connection, target_metadata=Base.metadata, render_as_batch=True)
    context.run_migrations()

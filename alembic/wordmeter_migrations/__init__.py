"""The database's migrations, which `wordmeter serve` and `wordmeter worker` run as they start."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from wordmeter.errors import ConflictError


def upgrade(connection: Connection) -> None:
    """Run the missing migrations in the connection's transaction. Refuse a database from a newer release."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    current = MigrationContext.configure(connection).get_current_revision()
    if current and current not in known:
        raise ConflictError(f"The database is at revision {current}, from a newer wordmeter. Upgrade this one.")
    command.upgrade(config, "head")

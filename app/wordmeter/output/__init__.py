"""Files, tables and progress bars for the user."""

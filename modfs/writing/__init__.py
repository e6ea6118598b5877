"""Writing: whole at the commit, or not at all."""

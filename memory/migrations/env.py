"""Alembic's entry point. `memory.database` hands it a connection that is already in a transaction."""

from alembic import context

from memory.schema import tables

context.configure(connection=context.config.attributes["connection"], target_metadata=tables, render_as_batch=True)
context.run_migrations()

"""The backends that execute a study's jobs. `factory.create_executor` selects one."""

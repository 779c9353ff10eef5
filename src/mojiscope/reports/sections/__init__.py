"""The questions that a study can answer. Each module builds the `Section` of one."""

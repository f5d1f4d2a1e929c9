"""A module per group of commands. Each imports what it calls late, so that `--help` stays quick."""

"""The `intertx` command: one module for each subcommand, and what they share."""

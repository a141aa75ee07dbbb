"""One module a subcommand. Each imports what is heavy inside its function, to keep `--help` quick."""

"""The training subcommands. Each imports what is heavy inside its command, to keep `--help` quick."""

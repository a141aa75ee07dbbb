"""The `irisedge` command. Each module imports what is heavy inside its command, to keep `--help` quick."""

"""The `irisedge` command, and what only its subcommands use."""

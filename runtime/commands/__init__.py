"""One module for each `clarion` subcommand. Heavy imports wait until it runs, so that `--help` is quick."""

"""What a release changes for those who send it messages. `run.diff` is the entry point."""

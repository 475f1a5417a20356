"""What a release changes for those who send it messages. `compare.compare` is the entry point."""

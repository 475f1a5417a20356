"""From bytes to records: one package for each kind of file. None of them knows the runtime."""

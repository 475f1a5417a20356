"""Files that users keep: the `config`, and the dump with its `schema`, `writer` and `reader`."""

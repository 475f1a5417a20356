"""The `machoscope` command: it parses arguments, calls the library and renders results."""

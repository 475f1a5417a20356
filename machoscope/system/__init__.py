"""System classes that are known by declaration: the built-in roots, and SDK files from headers."""

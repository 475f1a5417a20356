"""Apple's classes, known by declaration: the tables, the built-in roots and SDK files."""

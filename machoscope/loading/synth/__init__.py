"""Write a real Mach-O file from a description, with no compiler.

`description` and `from_dump` make a `Blueprint`; `metadata` lays its records out in `sections`;
`container` wraps them, with the tables of `linkedit`.
"""

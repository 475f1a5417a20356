"""Objective-C headers that compile with plain clang and no SDK.

`names` makes text from a binary safe, `c_types` turns encodings into C, `members` declares what
is inside an interface, and `layout.HeaderSet` arranges the files. `writing.headers` is the entry.
"""

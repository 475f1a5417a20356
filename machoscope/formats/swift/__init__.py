"""The readers of Swift's metadata, whose layouts are in the Swift project's `Metadata.h`.

Start at `types.py`.
"""

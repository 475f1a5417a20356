"""The frozen Objective-C model, and the readers that fill it from an address space.

`model` holds the records, `layouts` their shapes on disk, and `image.read_image` is the entry.
"""

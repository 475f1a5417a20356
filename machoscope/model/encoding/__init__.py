"""Type encodings and property attributes.

`parser` turns an encoding into the tree in `types`; `declarations` turns the tree into C.
"""

"""Plain data, which is all that the engine and the rules see.

`records` are the Objective-C records, `image` and `program` hold them, and `resolution` is what a
send comes to. A binary, a stored dump and an SDK file all become these.
"""

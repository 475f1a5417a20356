"""Join what the code does to what the runtime knows: the class of each receiver.

`program.py` is the way in. `inference.py` gives a value its class, `results.py` does so for what
calls return, and `declared.py` reads the types that the metadata states.
"""

"""From paths or bytes to programs.

`inputs` reads the images, `dependencies` finds their libraries, and `programs` groups them into
processes. `load.load` and `load.load_all` are the entry points.
"""

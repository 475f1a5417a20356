"""Facts about machine code, found without the runtime. `analysis.py` is the way in.

The `interpreter` runs decoded operations over each function's control `flow` with symbolic
`values`, and records `facts`: sends, calls, loads and references.
"""

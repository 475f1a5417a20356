"""Facts about machine code, found without the runtime. `analysis.py` is the way in.

A decoder turns instructions into `operations`. The `interpreter` runs those over each function's
control `flow` with symbolic `values`, and records `facts`: sends, calls, loads and references.
"""

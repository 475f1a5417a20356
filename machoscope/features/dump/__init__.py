"""`dump`: the whole model as JSON. Start at `run.py`."""

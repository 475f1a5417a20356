"""Which classes and methods a program can reach from its entry points. Start at `run.py`."""

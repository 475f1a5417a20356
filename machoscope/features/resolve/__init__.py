"""`resolve`: where a message lands. Start at `run.py`."""

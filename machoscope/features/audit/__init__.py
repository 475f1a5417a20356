"""What a binary does, for someone who did not build it. Start at `run.py`."""

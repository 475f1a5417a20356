"""From a crash report to the send that failed. Start at `run.py`."""

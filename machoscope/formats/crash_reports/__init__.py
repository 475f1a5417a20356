"""Crash reports of any form, as one model. Start at `reading.py`."""

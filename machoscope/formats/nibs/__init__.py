"""Compiled nibs and storyboards. Start at `reader.py`."""

"""One function's instructions, with what they send, call and load. Start at `listing.py`."""

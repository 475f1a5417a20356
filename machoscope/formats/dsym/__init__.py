"""Source lines from dSYMs. `finder.py` is the way in."""

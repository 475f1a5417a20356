"""`info`: what a file is, in `run.py`, and what lies at an address, in `addresses.py`."""

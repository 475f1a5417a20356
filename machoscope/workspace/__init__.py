"""What one command has loaded, built on demand. Start at `programs.py`."""

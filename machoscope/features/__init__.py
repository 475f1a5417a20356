"""One module or package for each command: its library call and its result. None imports another."""

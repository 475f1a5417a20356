"""One module for each command or family. The library is imported only once one runs."""

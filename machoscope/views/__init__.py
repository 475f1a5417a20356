"""A program shown another way: as declarations, headers, a graph, or records with their bytes."""

"""What leads to what: where a send may land, the call graph, and the doubts that code raises."""

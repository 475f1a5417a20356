"""Questions about the model: lists, searches by name and by ancestry, and where a message lands."""

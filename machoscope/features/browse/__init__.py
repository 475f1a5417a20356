"""What `browse` asks of the library."""

"""From instructions to `operations`, with a decoder for each processor."""

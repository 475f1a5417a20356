"""An image as records and fields, with their bytes: behind `show --raw`, `info` and `browse`."""

"""The readers of Objective-C metadata. `layouts` has its shapes on disk. Start at `image.py`."""

"""What every layer uses: errors, diagnostics, limits, files, text, the cache and workers."""

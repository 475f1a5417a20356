"""What every layer uses: diagnostics, limits, files, text, patterns and Swift's mangled names."""

"""Scripts of sends, queries and mutations: `script` reads one, and `tracer.trace` runs it."""

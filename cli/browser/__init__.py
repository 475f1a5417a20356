"""The terminal browser. `app.Browser` shows the library's tree, and `code` its code."""

"""The terminal browser. `app.Browser` shows the library's tree; `panes` and `dialogs` serve it."""

"""The engine's two faces: `runtime.Runtime` for users, and `workspace.Workspace` for commands."""

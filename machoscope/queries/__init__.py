"""The questions that several features ask of a workspace."""

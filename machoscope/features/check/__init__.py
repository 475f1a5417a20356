"""Find runtime faults before launch.

Each module of `rules` is one rule. `run.check` applies them all with the user's `settings`, and
`baseline` remembers the findings that are already known.
"""

"""Run a binary's own hooks on an emulated CPU, with the engine standing in for the runtime.

`runner.HookRunner` is the entry point. Whatever is not modelled raises Undetermined.
"""

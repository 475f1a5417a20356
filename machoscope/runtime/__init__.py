"""The one dispatch engine. It sees only the model, and follows objc4.

`registry` links and realizes classes, `lookup` searches them, `dispatch` is objc_msgSend down to
the resolver, `sending` adds forwarding, and `doubts` settles a miss. `engine.Engine` is the entry.
"""

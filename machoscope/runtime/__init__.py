"""The one dispatch engine. It sees only the model, and follows objc4.

`registry` links and realizes classes, `lookup` searches them, `dispatch` is objc_msgSend down to
the resolver, and `sending` adds forwarding. `api.Runtime` is the public face.
"""

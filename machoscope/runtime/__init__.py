"""The one dispatch engine. It sees only the model, and follows objc4.

`registry` links and realizes classes, `lookup` is objc_msgSend down to the resolver, `dispatch`
adds forwarding, and `runtime.Runtime` is the face that everything else uses.
"""

// Before macOS 10.6 the linker expected this from the SDK. The samples are never run.
.private_extern dyld_stub_binding_helper
dyld_stub_binding_helper:
    ret

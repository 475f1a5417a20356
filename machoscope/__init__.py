"""Read Objective-C metadata from Mach-O files, and tell where a message would land.

    program = machoscope.load("app.bin")
    person = program.find_class("LGPerson")
    result = machoscope.Runtime(program).resolve("LGPerson", "sayHello")

The names in `__all__` are the public API; the submodules are not. Each is imported on first use,
so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import VERSION as __version__

if TYPE_CHECKING:
    from .api.runtime import Runtime
    from .base.diagnostics import Diagnostic
    from .errors import InputError, MachoscopeError, RequestError, UnknownNameError
    from .loader.load import load, load_all
    from .model.program import Image, Program
    from .model.records import Category, Class, Ivar, Method, Property, Protocol
    from .model.resolution import Implementation, Resolution, Send, Verdict
    from .runtime.classes import Instance, RuntimeClass
    from .runtime.hooks import Invocation, Undetermined
    from .synth.synthesize import synthesize

__all__ = [
    "Category",
    "Class",
    "Diagnostic",
    "Image",
    "Implementation",
    "InputError",
    "Instance",
    "Invocation",
    "Ivar",
    "MachoscopeError",
    "Method",
    "Program",
    "Property",
    "Protocol",
    "RequestError",
    "Resolution",
    "Runtime",
    "RuntimeClass",
    "Send",
    "Undetermined",
    "UnknownNameError",
    "Verdict",
    "__version__",
    "load",
    "load_all",
    "synthesize",
]

_HOMES = {
    "base.diagnostics": "Diagnostic",
    "errors": "InputError MachoscopeError RequestError UnknownNameError",
    "loader.load": "load load_all",
    "model.records": "Category Class Ivar Method Property Protocol",
    "model.program": "Image Program",
    "runtime.classes": "Instance RuntimeClass",
    "runtime.hooks": "Invocation Undetermined",
    "model.resolution": "Implementation Resolution Send Verdict",
    "synth.synthesize": "synthesize",
    "api.runtime": "Runtime",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__

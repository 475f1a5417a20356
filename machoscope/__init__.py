"""Read Objective-C metadata from Mach-O files, and tell where a message would land.

    program = machoscope.load("app.bin")
    person = program.find_class("LGPerson")
    result = machoscope.Runtime(program).resolve("LGPerson", "sayHello")
    report = machoscope.check("My.app")

The names in `__init__.pyi` are the public API; the submodules are not. Each is imported on first
use, so that importing the package costs nothing.
"""

import lazy_loader

from .version import VERSION as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += ["__version__"]

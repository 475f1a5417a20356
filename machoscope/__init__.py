"""Read Objective-C metadata from Mach-O files, and tell where a message would land.

    program = machoscope.load("app.bin")
    person = program.find_class("LGPerson")
    result = machoscope.Runtime(program).resolve("LGPerson", "sayHello")
    report = machoscope.check("My.app")

The names in `__all__` are the public API; the submodules are not. Each is imported on first use,
so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import VERSION as __version__

if TYPE_CHECKING:
    from .api.runtime import Runtime
    from .audits.report import AuditReport
    from .audits.run import audit
    from .base.diagnostics import Diagnostic
    from .checks.coverage import Unchecked
    from .checks.findings import Finding, Severity
    from .checks.run import CheckReport, check
    from .crashes.frames import CrashFrame
    from .crashes.run import crash
    from .crashes.story import CrashReport
    from .diffs.changes import Change
    from .diffs.run import DiffReport, diff
    from .errors import InputError, MachoscopeError, RequestError, UnknownNameError
    from .loader.load import load, load_all
    from .model.image import Image
    from .model.program import Program
    from .model.records import Category, Class, ClassRef, Ivar, Method, Property, Protocol
    from .model.resolution import Doubt, DoubtKind, Implementation, Resolution, Send, Verdict
    from .model.sends import Caller, SendReceiver, SendSite
    from .model.source import Source
    from .model.swift import SwiftField, SwiftType
    from .query.calling import CallersReport, callers
    from .query.sending import SendsReport, sends
    from .query.swift_types import SwiftReport, swift_types
    from .reach.run import UnusedReport, unused
    from .runtime.classes import Instance, RuntimeClass
    from .runtime.hooks import Invocation, Undetermined
    from .synth.synthesize import synthesize
    from .views.disassembly import CodeAddress, Disassembly, Instruction, disasm
    from .views.headers.writing import Headers, headers
    from .views.info import Info, info
    from .views.symbol_files import SymbolFile, symbols

__all__ = [
    "AuditReport",
    "Caller",
    "CallersReport",
    "Category",
    "Change",
    "CheckReport",
    "Class",
    "ClassRef",
    "CodeAddress",
    "CrashFrame",
    "CrashReport",
    "Diagnostic",
    "DiffReport",
    "Disassembly",
    "Doubt",
    "DoubtKind",
    "Finding",
    "Headers",
    "Image",
    "Implementation",
    "Info",
    "InputError",
    "Instance",
    "Instruction",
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
    "SendReceiver",
    "SendSite",
    "SendsReport",
    "Severity",
    "Source",
    "SwiftField",
    "SwiftReport",
    "SwiftType",
    "SymbolFile",
    "Unchecked",
    "Undetermined",
    "UnknownNameError",
    "UnusedReport",
    "Verdict",
    "__version__",
    "audit",
    "callers",
    "check",
    "crash",
    "diff",
    "disasm",
    "headers",
    "info",
    "load",
    "load_all",
    "sends",
    "swift_types",
    "symbols",
    "synthesize",
    "unused",
]

_HOMES = {
    "api.runtime": "Runtime",
    "audits.report": "AuditReport",
    "audits.run": "audit",
    "base.diagnostics": "Diagnostic",
    "checks.findings": "Finding Severity",
    "checks.coverage": "Unchecked",
    "checks.run": "CheckReport check",
    "crashes.frames": "CrashFrame",
    "crashes.run": "crash",
    "crashes.story": "CrashReport",
    "diffs.changes": "Change",
    "diffs.run": "DiffReport diff",
    "errors": "InputError MachoscopeError RequestError UnknownNameError",
    "loader.load": "load load_all",
    "model.image": "Image",
    "model.program": "Program",
    "model.records": "Category Class ClassRef Ivar Method Property Protocol",
    "model.resolution": "Doubt DoubtKind Implementation Resolution Send Verdict",
    "model.sends": "Caller SendReceiver SendSite",
    "model.source": "Source",
    "model.swift": "SwiftField SwiftType",
    "query.calling": "CallersReport callers",
    "query.sending": "SendsReport sends",
    "query.swift_types": "SwiftReport swift_types",
    "reach.run": "UnusedReport unused",
    "runtime.classes": "Instance RuntimeClass",
    "runtime.hooks": "Invocation Undetermined",
    "synth.synthesize": "synthesize",
    "views.disassembly": "CodeAddress Disassembly Instruction disasm",
    "views.headers.writing": "Headers headers",
    "views.info": "Info info",
    "views.symbol_files": "SymbolFile symbols",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__

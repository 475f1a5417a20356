"""The printf conversions that build selector names."""

import re

from machoscope.runtime.hooks import Undetermined

from .machine import Machine


def formatted(machine: Machine, template: str, fixed_arguments: int) -> str:
    """`template`, filled in from the variadic arguments of the current call."""
    values = machine.cpu.iter_variadic(fixed_arguments)

    def convert(match: re.Match[str]) -> str:
        match match[1]:
            case "%":
                return "%"
            case "@":
                return machine.expect(next(values), str)
            case "s":
                return machine.text(next(values))
            case "c" if (code := next(values) & 0xFF) < 0x80:
                return chr(code)
        raise Undetermined(f"it formats with %{match[1]}, which is not modelled")

    return re.sub("%(.?)", convert, template)

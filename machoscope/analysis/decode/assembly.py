"""Machine code as assembly text."""

from collections.abc import Iterator

_ARM64_INSTRUCTION_BYTES = 4
_ADDRESS_MASK = (1 << 64) - 1


def iter_assembly(arch: str, code: bytes, address: int) -> Iterator[tuple[int, str]]:
    """The address and the text of each instruction. Bytes that are none are shown as data."""
    import capstone

    if arch.startswith("arm64"):
        decoder = capstone.Cs(capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM)
        step = _ARM64_INSTRUCTION_BYTES
    else:
        decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        step = 1
    decoder.skipdata = True
    done, padding = 0, len(code.rstrip(b"\0"))
    for _, size, mnemonic, operands in decoder.disasm_lite(bytes(code), address & _ADDRESS_MASK):
        # Zeros between x86_64 functions would read as additions.
        if step == 1 and 0 < padding <= done:
            return
        yield address + done, f"{mnemonic} {operands}".rstrip()
        done += size
    # capstone drops a tail that is shorter than an instruction.
    for offset in range(done, len(code), step):
        listed = ", ".join(f"{byte:#04x}" for byte in code[offset : offset + step])
        yield address + offset, f".byte {listed}"

"""CPU types and their names."""

CPU_TYPES = {
    "i386": (7, 3),
    "x86_64": (0x01000007, 3),
    "x86_64h": (0x01000007, 8),
    "arm": (12, 0),
    "armv4t": (12, 5),
    "armv6": (12, 6),
    "armv5": (12, 7),
    "armv7": (12, 9),
    "armv7s": (12, 11),
    "armv7k": (12, 12),
    "arm64": (0x0100000C, 0),
    "arm64e": (0x0100000C, 2),
    "arm64.x1": (0x0100000C, 3),
    "arm64e.x1": (0x0100000C, 12),
    "arm64_32": (0x0200000C, 1),
    "ppc": (18, 0),
    "ppc64": (0x01000012, 0),
}
# By family, an instruction that stops the program: all the code that a synthesized method has.
TRAPS = {"arm64": b"\x20\x00\x20\xd4", "x86_64": b"\xcc\xcc\xcc\xcc"}
BIG_ENDIAN = ("ppc", "ppc64")
PREFERRED = ("arm64", "arm64e", "x86_64")

_CPU_ARCH_ABI64 = 0x01000000
_ARM64_V8, _SIGNS_POINTERS = 1, 0x80000000
_BY_SUBTYPE = {cpu: name for name, cpu in CPU_TYPES.items()}
_BY_TYPE = {cpu[0]: name for name, cpu in reversed(CPU_TYPES.items())}


def architecture_name(cpu_type: int, cpu_subtype: int) -> str:
    """The name, such as `arm64e`, for a Mach-O header's CPU type and subtype."""
    # The subtype's top byte holds capability bits, such as arm64e's ABI version.
    subtype = cpu_subtype & 0xFFFFFF
    exact = _BY_SUBTYPE.get((cpu_type, subtype))
    if not exact and cpu_type == CPU_TYPES["arm64"][0] and subtype != _ARM64_V8:
        return f"{'arm64e' if cpu_subtype & _SIGNS_POINTERS else 'arm64'}.{subtype}"
    return exact or _BY_TYPE.get(cpu_type, f"cpu{cpu_type:#x}")


def baseline(arch: str) -> str:
    """`arm64e` for `arm64e.x1`, or `x86_64` for `x86_64h`: the same, but for newer processors."""
    return "x86_64" if arch == "x86_64h" else arch.partition(".")[0]


def default_architecture(available: list[str]) -> str:
    """The slice that is read when none is asked for, whatever the host."""
    readable = [name for name in available if name not in BIG_ENDIAN] or available
    preferred = (*PREFERRED, "arm64_32")
    ranked = (name for best in preferred for name in sorted(readable) if baseline(name) == best)
    return next(ranked, readable[0])


def pointer_size_of(arch: str) -> int:
    """A pointer's size in bytes. An unknown architecture counts as 64-bit."""
    cpu_type = CPU_TYPES[arch][0] if arch in CPU_TYPES else _CPU_ARCH_ABI64
    return 8 if cpu_type & _CPU_ARCH_ABI64 else 4


def family(arch: str) -> str:
    """The name of an architecture's CPU type. Architectures that share it can share a process."""
    cpu = CPU_TYPES.get(baseline(arch))
    return _BY_TYPE[cpu[0]] if cpu else arch

"""LC_FUNCTION_STARTS: where each function begins, which stripping leaves in place."""

from .address_space import AddressSpace


def read_function_starts(space: AddressSpace) -> list[int]:
    """The addresses, ascending, up to any damage. Old files and object files have none."""
    starts, address, step, shift = [], space.macho.base_address, 0, 0
    # Stream.uleb is spelled out here, since a large image has a hundred thousand of them.
    for byte in space.macho.table(space.stored, "function starts"):
        step |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            if not step:
                shift = 0
                break
            address += step
            starts.append(address)
            step = shift = 0
        elif shift > 63:
            break
    if shift:
        space.log.add("function starts: a number has no end")
    return list(map(space.code_address, starts)) if space.macho.arch.startswith("armv") else starts

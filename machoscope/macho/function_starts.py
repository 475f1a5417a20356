"""LC_FUNCTION_STARTS: where each function begins, which stripping leaves in place."""

from ..errors import FormatError
from .address_space import AddressSpace
from .stream import Stream


def read_function_starts(space: AddressSpace) -> list[int]:
    """The addresses, ascending, up to any damage. Old files and object files have none."""
    starts, address = [], space.macho.base_address
    stream = Stream(space.macho.table(space.stored, "function starts"))
    try:
        while stream.position < len(stream.data) and (step := stream.uleb()):
            address += step
            starts.append(space.code_address(address))
    except FormatError as error:
        space.log.failed("function starts", None, error)
    return starts

"""Where ivars end up once a superclass has grown (`reconcileInstanceVariables`)."""

from msgspec import Struct

from machoscope.model.demangling import SWIFT_ROOTS
from machoscope.model.encoding.sizes import round_up
from machoscope.model.image import Origin

from .classes import RuntimeClass


class IvarSlide(Struct, frozen=True):
    """How far a class's ivars move. It is `provisional` if an ancestor's size is unknown."""

    distance: int
    instance_size: int
    provisional: bool


def ivar_slide(cls: RuntimeClass) -> IvarSlide:
    """How far the runtime moves the class's ivars to clear its ancestors' real sizes."""
    distance, size, provisional = 0, 0, False
    pointer_size = cls.image.pointer_size if cls.image else 8
    for ancestor in reversed(list(cls.base.iter_chain())):
        record = ancestor.record
        if ancestor.name in SWIFT_ROOTS and not ancestor.compiled:
            size = 2 * pointer_size  # the isa and the reference counts
        elif ancestor.origin is Origin.BUILT_IN:
            size = pointer_size
        elif record is None or not ancestor.compiled:
            provisional = True
        else:
            alignment = max((ivar.alignment for ivar in record.ivars), default=1)
            distance = round_up(max(0, size - record.instance_start), alignment)
            size = record.instance_size + distance
    return IvarSlide(distance, size, provisional)

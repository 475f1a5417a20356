"""Where ivars end up once a superclass has grown (`reconcileInstanceVariables`)."""

from typing import NamedTuple

from ..encoding.sizes import round_up
from ..system.roots import BUILT_IN
from .classes import RuntimeClass


class IvarSlide(NamedTuple):
    """`distance` is added to each offset. It is `provisional` if an ancestor's size is unknown."""

    distance: int
    instance_size: int
    provisional: bool


def ivar_slide(cls: RuntimeClass) -> IvarSlide:
    distance, size, provisional = 0, 0, False
    pointer_size = cls.image.pointer_size if cls.image else 8
    for ancestor in reversed(list(cls.base.iter_chain())):
        record, image = ancestor.record, ancestor.image
        if image and image.file_type == BUILT_IN:
            size = pointer_size
        elif record is None or not ancestor.compiled:
            provisional = True
        else:
            alignment = max((ivar.alignment for ivar in record.ivars), default=1)
            distance = round_up(max(0, size - record.instance_start), alignment)
            size = record.instance_size + distance
    return IvarSlide(distance, size, provisional)

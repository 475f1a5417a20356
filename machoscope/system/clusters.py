"""Crash logs name the private classes that stand behind Foundation's public ones."""

import re
from functools import cache

_OBSERVED_PREFIX = "NSKVONotifying_"
_CLUSTERS = {
    r"__NSCF(Constant)?String": "NSMutableString",
    r"NSTaggedPointerString|NSPathStore2|Swift\.__StringStorage": "NSString",
    r"__NSCF(Number|Boolean)|NSConstant\w+Number": "NSNumber",
    r"__NS(Frozen|CF)(Array|Dictionary|Set)M?|__NS(Array|Dictionary|Set)M": "NSMutable{}",
    r"__NS(SingleObject|SingleEntry)?(Array|Dictionary|Set)(0|I\w*)": "NS{}",
    r"NSConstant(Array|Dictionary)|__NS(?:Tagged)?(Date)|NSConcrete(Data|Value)": "NS{}",
}


@cache
def public_name(name: str) -> str | None:
    """The nearest superclass that files can tell of. Key-value observing subclasses too."""
    if name.startswith(_OBSERVED_PREFIX):
        return name.removeprefix(_OBSERVED_PREFIX)
    for pattern, public in _CLUSTERS.items():
        if re.fullmatch(pattern, name):
            return public.format(*re.findall("Array|Dictionary|Set|Date|Data|Value", name))
    return None

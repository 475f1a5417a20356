"""Crash logs name the private classes that stand behind Foundation's public ones."""

import re
from functools import cache

FOUNDATION = "/System/Library/Frameworks/Foundation.framework/Foundation"
# What turns up where another object was expected, in programs that never mention it.
VALUE_CLASSES = frozenset(
    {"NSNull", "NSNumber", "NSValue", "NSDate", "NSURL", "NSError", "NSFileHandle"}
    | {
        f"NS{m}{n}"
        for m in ("", "Mutable")
        for n in ("String", "Array", "Dictionary", "Set", "Data")
    }
)
_OBSERVED_PREFIX = "NSKVONotifying_"
_CLUSTERS = {
    r"__NSCFString": "NSMutableString",
    r"__NSCFConstantString|NSTaggedPointerString|NSPathStore2": "NSString",
    r"Swift\.__(Shared)?StringStorage": "NSString",
    r"__NSCF(Number|Boolean)|NSConstant\w+Number": "NSNumber",
    r"__NS(Frozen|CF)(Array|Dictionary|Set)M?|__NS(Array|Dictionary|Set)M": "NSMutable{}",
    r"__NS(SingleObject|SingleEntry)?(Array|Dictionary|Set)(0|I\w*)": "NS{}",
    r"NSConstant(Array|Dictionary)|__NS(?:Tagged)?(Date)|NSConcrete(Data|Value|FileHandle)": "NS{}",
    r"(Swift\.|_TtGCs\d+)_+(SwiftDeferredNS|Contiguous|Empty)?(Array|Dictionary|Set).*": "NS{}",
    r"_NSInlineData|_NSZeroData|Foundation\.__NSSwiftData": "NSData",
    r"NSConcreteMutableData": "NSMutableData",
    r"__SwiftValue": "NSObject",
}


@cache
def public_name(name: str) -> str | None:
    """The nearest superclass that files can tell of. Key-value observing subclasses too."""
    if name.startswith(_OBSERVED_PREFIX):
        return name.removeprefix(_OBSERVED_PREFIX)
    for pattern, public in _CLUSTERS.items():
        if re.fullmatch(pattern, name):
            return public.format(
                *re.findall("Array|Dictionary|Set|Date|Data|Value|FileHandle", name)
            )
    return None

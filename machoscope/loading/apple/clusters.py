"""Crash logs name the private classes that stand behind the public ones."""

import re
from functools import cache

FOUNDATION = "/System/Library/Frameworks/Foundation.framework/Foundation"
# What turns up where another object was expected, likeliest first, with what people call it.
VALUE_CLASSES = {
    "NSString": "string",
    "NSNumber": "number",
    "NSArray": "array",
    "NSDictionary": "dictionary",
    "NSData": "data",
    "NSDate": "date",
    "NSURL": "URL",
    "NSSet": "set",
    "NSMutableString": "string",
    "NSMutableArray": "array",
    "NSMutableDictionary": "dictionary",
    "NSMutableData": "data",
    "NSMutableSet": "set",
    "NSError": "error",
    "NSValue": "value",
    "NSFileHandle": "file handle",
    "NSNull": "null",
}
_OBSERVED_PREFIX = "NSKVONotifying_"
_COLLECTION = "(?P<kind>Array|Dictionary|Set|OrderedSet)"
# A pattern's `kind` fills the braces. The first pattern that matches wins.
_CLUSTERS = {
    r"__NSCF(Constant)?String": "NSMutableString",
    r"NSTaggedPointerString|NSPathStore2|NSPlaceholderString|NSConstantString": "NSString",
    r"Swift\.__(Shared)?StringStorage|_TtCs\d+__(Shared)?StringStorage": "NSString",
    r"__NSCF(Number|Boolean)|NSConstant\w+Number": "NSNumber",
    rf"__NSFrozen{_COLLECTION}M": "NS{}",
    rf"__NS(CF|Placeholder){_COLLECTION}": "NSMutable{}",
    rf"__NS{_COLLECTION}M": "NSMutable{}",
    rf"__NS(SingleObject|SingleEntry)?{_COLLECTION}(0|I\w*)": "NS{}",
    rf"NSConstant{_COLLECTION}": "NS{}",
    rf"(Swift\.|_TtG?Cs\d+)_+(SwiftDeferredNS|Contiguous|Empty)?{_COLLECTION}.*": "NS{}",
    r"__NS(Tagged)?Date|NSConstantDate": "NSDate",
    r"_NSInlineData|_NSZeroData|OS_dispatch_data|Foundation\.__NSSwiftData": "NSData",
    r"__NSCFData": "NSMutableData",
    r"NSConcrete(?P<kind>\w+)": "NS{}",
    r"__NSCF(?P<kind>Timer|Locale|Error|Calendar|CharacterSet)": "NS{}",
    r"__NSCFType|__NS(Malloc|Global|Stack)Block__|__SwiftValue": "NSObject",
    r"UI(Cached)?Device\w+Color|UIDynamic\w*Color": "UIColor",
    r"UICTFont": "UIFont",
}


@cache
def public_name(name: str) -> str | None:
    """The nearest public superclass of a private class, or of one made for key-value observing."""
    if name.startswith(_OBSERVED_PREFIX):
        return name.removeprefix(_OBSERVED_PREFIX)
    for pattern, public in _CLUSTERS.items():
        if match := re.fullmatch(pattern, name):
            return public.format(match.groupdict().get("kind"))
    return None

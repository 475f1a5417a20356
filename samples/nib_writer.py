"""Write compiled nibs, as Xcode's ibtool does on a Mac.

An object is `(class name, {key: value})`. A value is an object, a list, a string or bytes.
"""

import plistlib
import struct


class Dictionary(list):
    """Keys and values in turn. Only `nib_archive` writes one."""

    class_name = "NSDictionary"


def custom(name: str, original: str = "UIView", **fields: object) -> tuple:
    return "UIClassSwapper", {"UIClassName": name, "UIOriginalClassName": original, **fields}


def placeholder(identifier: str = "IBFilesOwner") -> tuple:
    return "UIProxyObject", {"UIProxiedObjectIdentifier": identifier}


def outlet(source: tuple, name: str, destination: tuple = ("UILabel", {})) -> tuple:
    fields = {"UILabel": name, "UISource": source, "UIDestination": destination}
    return "UIRuntimeOutletConnection", fields


def action(target: tuple, name: str) -> tuple:
    fields = {"UILabel": name, "UISource": ("UIButton", {}), "UIDestination": target}
    return "UIRuntimeEventConnection", fields


def ios_nib(*connections: tuple, objects: tuple = ()) -> bytes:
    top = {"UINibObjectsKey": list(objects), "UINibConnectionsKey": list(connections)}
    return nib_archive(("NSObject", top))


def _flattened(root: tuple) -> tuple[list[object], dict[int, int]]:
    """Every value, the root first, and the number of each by its identity."""
    values, numbers = [root], {id(root): 0}
    for value in values:
        inner = value[1].values() if isinstance(value, tuple) else value
        for child in inner if isinstance(value, tuple | list) else ():
            if id(child) not in numbers:
                numbers[id(child)] = len(values)
                values.append(child)
    return values, numbers


def _number(value: int) -> bytes:
    return bytes([value | 0x80]) if value < 0x80 else bytes([value & 0x7F]) + _number(value >> 7)


def nib_archive(root: tuple) -> bytes:
    values, numbers = _flattened(root)
    keys, classes, objects, entries = {}, {}, [], []
    for value in values:
        if isinstance(value, str | bytes):
            raw = value.encode() if isinstance(value, str) else value
            name = "NSString" if isinstance(value, str) else "NSData"
            own = [("NS.bytes", b"\x08" + _number(len(raw)) + raw)]
        else:
            is_list = isinstance(value, list)
            name = getattr(value, "class_name", "NSArray") if is_list else value[0]
            pairs = [("UINibEncoderEmptyKey", v) for v in value] if is_list else value[1].items()
            own = [(key, struct.pack("<BI", 10, numbers[id(child)])) for key, child in pairs]
        number = classes.setdefault(name, len(classes))
        objects.append(_number(number) + _number(len(entries)) + _number(len(own)))
        entries += [_number(keys.setdefault(key, len(keys))) + body for key, body in own]
    tables = (
        objects,
        [_number(len(key)) + key.encode() for key in keys],
        entries,
        [_number(len(name) + 1) + _number(0) + name.encode() + b"\0" for name in classes],
    )
    header, body = [1, 10], b""
    for table in tables:
        header += [len(table), 50 + len(body)]
        body += b"".join(table)
    return b"NIBArchive" + struct.pack("<10I", *header) + body


def keyed_archive(root: tuple) -> bytes:
    values, numbers = _flattened(root)
    objects, classes = ["$null"], {}

    def uid(value: object) -> plistlib.UID:
        return plistlib.UID(numbers[id(value)] + 1)

    def class_uid(name: str) -> plistlib.UID:
        return plistlib.UID(len(values) + 1 + classes.setdefault(name, len(classes)))

    for value in values:
        if isinstance(value, tuple):
            fields = {key: uid(child) for key, child in value[1].items()}
            objects.append({"$class": class_uid(value[0]), **fields})
        elif isinstance(value, list):
            objects.append({"$class": class_uid("NSArray"), "NS.objects": list(map(uid, value))})
        else:
            objects.append(value)
    objects += [{"$classname": name} for name in classes]
    archive = {"$archiver": "NSKeyedArchiver", "$top": {"IB.objectdata": uid(root)}}
    return plistlib.dumps(archive | {"$objects": objects}, fmt=plistlib.FMT_BINARY)


def keyed_archive_in_xml(root: tuple) -> bytes:
    def spelled(value: object) -> object:
        if isinstance(value, dict):
            return {key: spelled(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(spelled, value))
        return {"CF$UID": value.data} if isinstance(value, plistlib.UID) else value

    return plistlib.dumps(spelled(plistlib.loads(keyed_archive(root))))

"""The APIs whose use a privacy manifest has to give a reason for.

The list is that of `NSPrivacyAccessedAPIType` in Apple's documentation.
"""

from typing import NamedTuple

from machoscope.base.enums import PlainEnum
from machoscope.model.linking import CLASS_SYMBOL, without_variant


class ApiCategory(PlainEnum):
    """As a manifest spells it."""

    FILE_TIMESTAMP = "NSPrivacyAccessedAPICategoryFileTimestamp"
    SYSTEM_BOOT_TIME = "NSPrivacyAccessedAPICategorySystemBootTime"
    DISK_SPACE = "NSPrivacyAccessedAPICategoryDiskSpace"
    ACTIVE_KEYBOARDS = "NSPrivacyAccessedAPICategoryActiveKeyboards"
    USER_DEFAULTS = "NSPrivacyAccessedAPICategoryUserDefaults"


class ReasonApi(NamedTuple):
    """A reason in any one of its `categories` covers it. A method has the classes that own it."""

    name: str
    categories: tuple[ApiCategory, ...]
    owners: tuple[str, ...] = ()


_SYMBOLS = {
    (ApiCategory.FILE_TIMESTAMP,): """stat fstat fstatat lstat getattrlistbulk NSFileCreationDate
        NSFileModificationDate NSURLContentModificationDateKey NSURLCreationDateKey""",
    (ApiCategory.FILE_TIMESTAMP, ApiCategory.DISK_SPACE): "getattrlist fgetattrlist getattrlistat",
    (ApiCategory.SYSTEM_BOOT_TIME,): "mach_absolute_time",
    (ApiCategory.DISK_SPACE,): """statfs statvfs fstatfs fstatvfs NSFileSystemFreeSize
        NSFileSystemSize NSURLVolumeAvailableCapacityKey NSURLVolumeTotalCapacityKey
        NSURLVolumeAvailableCapacityForImportantUsageKey
        NSURLVolumeAvailableCapacityForOpportunisticUsageKey""",
}
_BY_SYMBOL = {
    f"_{name}": ReasonApi(name, categories)
    for categories, names in _SYMBOLS.items()
    for name in names.split()
}
_BY_SYMBOL[f"{CLASS_SYMBOL}NSUserDefaults"] = ReasonApi(
    "NSUserDefaults", (ApiCategory.USER_DEFAULTS,)
)
METHODS = (
    ReasonApi(
        "fileModificationDate", (ApiCategory.FILE_TIMESTAMP,), ("UIDocument", "NSDictionary")
    ),
    ReasonApi("systemUptime", (ApiCategory.SYSTEM_BOOT_TIME,), ("NSProcessInfo",)),
    ReasonApi("activeInputModes", (ApiCategory.ACTIVE_KEYBOARDS,), ("UITextInputMode",)),
)


def api_of_symbol(symbol: str) -> ReasonApi | None:
    """The required-reason API that an imported symbol stands for, if any."""
    return _BY_SYMBOL.get(without_variant(symbol))


def requires_reasons(platform: str | None) -> bool:
    """Whether the platform demands a manifest. Its simulator counts too, and iPadOS is `ios`."""
    return (platform or "").removesuffix("-simulator") in ("ios", "tvos", "watchos", "xros")

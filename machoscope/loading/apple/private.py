"""What Apple's classes do that their headers do not say.

The facts are from MTACS/iOS-17-Runtime-Headers, except the three classes of Foundation's
distributed objects and proxies, whose forwarding Apple documents.
"""

import re

from machoscope.model.image import Image

from .table import table_of

_HOOKS = {
    "+resolveInstanceMethod:": """CAAnimation CALayer INIntent INIntentResponse INObject
        NSManagedObject SCNGeometry SCNMaterial SCNNode""",
    "+resolveClassMethod:": "NSManagedObject",
    "-forwardingTargetForSelector:": """CKContainer CKDatabase GKAchievement
        GKAchievementDescription GKChallenge GKInvite GKLeaderboard GKLeaderboardEntry
        GKLeaderboardSet GKMatchRequest GKPlayer GKScore GKTurnBasedExchange
        GKTurnBasedExchangeReply GKTurnBasedMatch GKTurnBasedParticipant UIPreviewInteraction
        UISearchBar UITextField UITextView""",
    "-forwardInvocation:": """GKComponentSystem UILayoutGuide NSDistantObject NSProtocolChecker
        NSUndoManager""",
}
# Of the selectors of one value class, those that another's private subclass answers too.
_ANSWERED_PRIVATELY = {
    "NSArray": """allObjects anyObject containsString: intersectsSet: objectsPassingTest:
        objectsWithOptions:passingTest:""",
    "NSData": "intersectsSet:",
    "NSDate": "doubleValue intersectsSet:",
    "NSDictionary": "allObjects containsObject: getObjects: intersectsSet:",
    "NSNull": "intersectsSet:",
    "NSNumber": "intersectsSet:",
    "NSSet": """descriptionWithLocale:indent: firstObject getObjects: getObjects:range:
        sortedArrayUsingComparator: sortedArrayWithOptions:usingComparator:""",
    "NSString": "decimalValue intersectsSet: stringValue unsignedIntValue unsignedLongLongValue",
    "NSURL": "fileSize intersectsSet:",
}
# In no public header, yet answered, and sent by widely used open-source code.
_WELL_KNOWN = ("setAppleMenu:",)
# What Core Data makes for a key, besides its getter.
_OF_CORE_DATA = """set#: primitive# setPrimitive#: add#: add#Object: remove#: remove#Object:
    insertObject:in#AtIndex: removeObjectFrom#AtIndex: insert#:atIndexes: remove#AtIndexes:
    replaceObjectIn#AtIndex:withObject: replace#AtIndexes:with#:"""
_CORE_DATA_SHAPE = "|".join(["#", *_OF_CORE_DATA.split()]).replace("#", r"\w+")


def core_data_accessors(key: str) -> list[str]:
    """The methods that Core Data may make for an attribute or a relationship."""
    return _OF_CORE_DATA.replace("#", key[:1].upper() + key[1:]).split()


def has_core_data_shape(selector: str) -> bool:
    """Whether Core Data would make it for some key."""
    return re.fullmatch(_CORE_DATA_SHAPE, selector) is not None


def looks_private(selector: str) -> bool:
    """Whether a selector starts with an underscore, or is a well-known private one of Apple's."""
    return selector.startswith("_") or selector in _WELL_KNOWN


def links_private_framework(image: Image) -> bool:
    """Whether the image loads a library from a PrivateFrameworks folder."""
    return any("/PrivateFrameworks/" in dependency.name for dependency in image.dependencies)


def is_public_elsewhere(class_name: str, signed_selector: str) -> bool:
    """Whether iOS or macOS declares it. They share Foundation's code, but not all its headers."""
    declarations = (table_of(platform).find_class(class_name) for platform in ("ios", "macos"))
    return any(declared and signed_selector in declared.methods for declared in declarations)


def hooks_of(class_name: str) -> list[str]:
    """The signed selectors of the resolvers and forwarding methods that the class has."""
    return [hook for hook, names in _HOOKS.items() if class_name in names.split()]


def answers_privately(class_name: str, selector: str) -> bool:
    """Whether this class of Apple's is known to answer the selector, though no header says so."""
    return selector in _ANSWERED_PRIVATELY.get(class_name, "").split()

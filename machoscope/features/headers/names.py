"""Turn names from a binary into valid identifiers, file names and comments."""

import re
from collections.abc import Hashable, Iterable
from hashlib import sha256

from machoscope.base.text import printable

_C_KEYWORDS = """alignas alignof asm auto bool break case char const constexpr continue default do
double else enum extern false float for goto if inline int long nullptr register restrict return
short signed sizeof static static_assert struct switch thread_local true typedef typeof
typeof_unqual union unsigned void volatile while"""
# Macros that clang defines on some target, and keywords that not even a selector may use.
_BUILT_IN = re.compile(
    r"""IB(Action|Outlet|OutletCollection|Inspectable|_DESIGNABLE)|linux|unix|i386|nullptr|constexpr
    |align(as|of)|static_assert|thread_local|typeof_unqual|OBJC_\w+|TARGET_(OS|IPHONE)_\w+
    |_(Alignas|Alignof|Atomic|BitInt|Bool|Complex|Decimal\d+|ExtInt|Float\d+|Generic|Imaginary|LP64
    |Nonnull|Noreturn|Null_unspecified|Nullable\w*|Pragma|Static_assert|Thread_local|Accum|Fract|Sat)
    |__\w+__|__[A-Z][A-Z0-9]*(_[A-Z0-9]+)+|__(builtin|has|is|clang|ptrauth|bridge)_\w+
    |__(alignof|amd64|arm64|asm|attribute|auto_type|autoreleasing|bf16|block|bridge|cdecl|complex
    |const|contravariant|covariant|fastcall|float128|fp16|ibm128|imag|inline|int128|u?int128_t|k8
    |kindof|linux|nonnull|null_unspecified|nullable|objc_no|objc_yes|pascal|real|regcall|restrict
    |signed|stdcall|strong|thiscall|thread|typeof|unix|unsafe_unretained|vectorcall|volatile|weak
    |x86_64)""",
    re.VERBOSE,
)
_KEYWORDS = frozenset(_C_KEYWORDS.split())
_IDENTIFIER = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)
_LONGEST_STEM = 120


def fingerprint(text: str) -> str:
    """Eight hex digits that keep apart names which were cut short or cleaned."""
    return sha256(text.encode()).hexdigest()[:8]


def _is_selector_word(word: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(word)) and not _BUILT_IN.fullmatch(word)


def is_identifier(name: str) -> bool:
    """Whether the name is valid in C, and is neither a keyword nor a built-in macro."""
    return _is_selector_word(name) and name not in _KEYWORDS


def is_declarable(selector: str) -> bool:
    """Whether a method with this selector can be declared in source."""
    *labels, rest = selector.split(":")
    if not labels:
        return _is_selector_word(rest)
    return not rest and all(_is_selector_word(label) for label in labels if label)


def identifier(name: str) -> str:
    """The name if it is a valid identifier, else the nearest one that is."""
    if is_identifier(name):
        return name
    cleaned = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_") or "unnamed"
    return next(filter(is_identifier, (cleaned, cleaned + "_", "x" + cleaned)))


def comment(text: str) -> str:
    """`text` as a C comment, with any `*/` or `/*` in it split so that it cannot end or nest."""
    return f"/* {re.sub(r'(?<=[*/])(?=[*/])', ' ', printable(text))} */"


class Namespace:
    """Hands out unique names: the one that is wanted or, on a collision, that with a number."""

    def __init__(self, reserved: Iterable[str] = (), fold_case: bool = False) -> None:
        self._fold = str.lower if fold_case else str
        self._repeats = dict.fromkeys(map(self._fold, reserved), 1)
        self._given: dict[Hashable, str] = {}

    @property
    def taken(self) -> list[str]:
        """The names that are reserved or handed out, for a nested scope to avoid."""
        return list(self._repeats)

    def fresh(self, wanted: str) -> str:
        """Take a name that is not yet in use: `wanted`, else `wanted_2` and so on."""
        name, key = wanted, self._fold(wanted)
        while self._fold(name) in self._repeats:
            self._repeats[key] += 1
            name = f"{wanted}_{self._repeats[key]}"
        self._repeats[self._fold(name)] = 1
        return name

    def name_of(self, thing: Hashable, wanted: str) -> str:
        """The identifier of `thing`: a fresh one at first, and the same ever after."""
        if thing not in self._given:
            self._given[thing] = self.fresh(identifier(wanted))
        return self._given[thing]


def file_stem(text: str) -> str:
    """A file name for `text`. A hash ends one that is too long, or that Windows reserves."""
    stem = re.sub(r"[^A-Za-z0-9_+.-]|(?<![A-Za-z0-9_])\.|\.$", "_", text)
    if len(stem) > _LONGEST_STEM or _DEVICE.fullmatch(stem.partition(".")[0]):
        return f"{stem[:_LONGEST_STEM].replace('.', '_')}_{fingerprint(text)}"
    return stem

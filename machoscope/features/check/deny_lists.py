"""Read the selectors and class names of a config as globs, however code or a linker spells them."""

import re
from fnmatch import fnmatchcase

_WRAPPED_SELECTOR = re.compile(r"@selector\s*\((.*)\)")
_CLASS_SYMBOL = re.compile(r"^(_?OBJC_(META)?CLASS_\$_|\.objc_class_name_)")
_POINTER_TYPE = re.compile(r"([\w.$]+)\s+\*")
_CATEGORY = re.compile(r"([^\s()+]+)(\s*\(\s*\w*\s*\)|\+\w+)")
# Where a Swift name has spaces or punctuation: in a private, nested, generic or local class.
_SWIFT_PARTS = re.compile(
    r"\([^()]+ in [^()]+\):?"
    r"|(?<=\.)\([^()]*(\)|\*$)"
    r"|<.*[.*].*(>|\*$)"
    r"| #[\d*?]+ in .*"
)
_CHARACTER_SET = re.compile(r"\[!?\]?[^\]]*\]")
_REGEX_SIGNS = re.compile(r"[\^|\\{}]|[.\])]\+|\$$")
_FOREIGN_CHARACTER = re.compile(r"""[-+@#;"'`<>=/&%~!\]“”]""")
_DOTTED_SELECTORS = (".cxx_construct", ".cxx_destruct")
_NOT_A_REGEX = "entries are globs, not regular expressions; use `*` and `?`, and one entry a name"


def selector_glob(entry: str) -> str:
    """`glow` for `-glow`, `@selector(glow)` or `_objc_msgSend$glow`."""
    text = entry.strip().lstrip("-+").lstrip()
    if wrapped := _WRAPPED_SELECTOR.fullmatch(text):
        return wrapped[1].strip()
    return text.removeprefix("_objc_msgSend$")


def class_glob(entry: str) -> str:
    """`Foo` for `Foo *` or `_OBJC_CLASS_$_Foo`."""
    text = _CLASS_SYMBOL.sub("", entry.strip())
    if pointer := _POINTER_TYPE.fullmatch(text):
        return pointer[1]
    return text


def selector_mistake(entry: str) -> str | None:
    """Why the entry can match no selector, and what to write instead. None if it can."""
    glob = selector_glob(entry)
    if not glob:
        return "write the selector's name, or `*` for every one"
    if mistake := _glob_mistake(glob, "setName:"):
        return mistake
    if "." in glob and not any(fnmatchcase(name, glob) for name in _DOTTED_SELECTORS):
        if ".*" in glob:
            return _NOT_A_REGEX
        return "write the selector alone, without a class or a dot"
    if ":" in glob and not glob.endswith((":", "*", "?", "]")):
        return f"a selector with arguments ends in a colon; write `{glob}:`"
    return None


def class_mistake(entry: str) -> str | None:
    """Why the entry can match no class, and what to write instead. None if it can."""
    glob = class_glob(entry)
    if not glob:
        return "write the class's name, or `*` for every one"
    category = _CATEGORY.fullmatch(glob)
    if category and not category[1].endswith("."):
        return f"write the class alone, `{category[1]}`, or deny the category's selectors"
    plain = _SWIFT_PARTS.sub("_", glob)
    if plain.startswith(".*"):
        return _NOT_A_REGEX
    if ":" in plain:
        return "write the class's name alone; a selector belongs in deny-selectors"
    return _glob_mistake(plain, "UIWebView")


def _glob_mistake(glob: str, example: str) -> str | None:
    literal = _CHARACTER_SET.sub("?", glob)
    if _REGEX_SIGNS.search(literal):
        return _NOT_A_REGEX
    if "(" in literal or ")" in literal:
        return f"write the name without parentheses or types, as in `{example}`"
    if "," in literal:
        return "give each name an entry of its own, without commas"
    if " " in glob or not glob.isprintable():
        return f"write one name, without spaces or invisible characters, as in `{example}`"
    if "[" in literal:
        return "its `[` is never closed; close or remove it"
    if foreign := _FOREIGN_CHARACTER.search(literal):
        return f"write the name without `{foreign[0]}`, as in `{example}`"
    return None

"""The project's settings, from `machoscope.toml` or `[tool.machoscope]` in `pyproject.toml`."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from machoscope.base.enums import PlainEnum
from machoscope.base.errors import InputError
from machoscope.base.files import read_text
from machoscope.formats.documents import check_version, convert, parse_toml

CONFIG_VERSION = 1
Text = Annotated[str, Meta(pattern=r"\S")]


class Threshold(PlainEnum):
    """The least severity that fails a check."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"
    NEVER = "never"


class _Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename="kebab"):
    pass


class Ignore(_Table, frozen=True, kw_only=True):
    """Silences the findings that match every given glob. Only one for an `image` needs no rule."""

    rule: Text | None = None
    reason: Text
    class_name: str = field(default="*", name="class")
    selector: str = "*"
    image: str = "*"


class Expectation(_Table, frozen=True, kw_only=True):
    """A `message` that must land, or a `class` that must exist."""

    message: Text | None = None
    lands_in: Text | None = None
    class_name: Text | None = field(default=None, name="class")
    conforms_to: Text | None = None


class CheckSettings(_Table, frozen=True, kw_only=True):
    """The `[check]` table: what to enforce, what to ignore, and when to fail."""

    fail_on: Threshold = Threshold.WARNING
    baseline: Text | None = None
    archives: list[Text] = []
    load_budget: Annotated[int, Meta(ge=0)] | None = None
    deny_selectors: list[Text] = []
    deny_classes: list[Text] = []
    severity: dict[str, Literal["error", "warning", "note", "off"]] = {}
    ignore: list[Ignore] = []
    expect: list[Expectation] = []


class Settings(_Table, frozen=True, kw_only=True):
    """The top level of a config: which binaries to load, and how."""

    version: int = CONFIG_VERSION
    binaries: list[Text] | Text = []
    arch: Text | None = None
    platform: Text | None = None
    sysroot: Text | None = None
    sdk: list[Text] | Text = []
    system_classes: bool = True
    check: CheckSettings = field(default_factory=CheckSettings)


class Config(Struct, frozen=True):
    """Settings, and the file that they came from. With no file they are the defaults."""

    path: str | None = None
    settings: Settings = field(default_factory=Settings)

    def path_of(self, written: str | None) -> str | None:
        """The one path of an optional setting, resolved as `paths` does it."""
        return None if written is None else self.paths(written)[0]

    def paths(self, written: list[str] | str) -> list[str]:
        """The paths of a setting, which count from the config's folder."""
        folder = os.path.dirname(self.path or "")
        listed = [written] if isinstance(written, str) else written
        if any("\0" in path for path in listed):
            raise InputError(self.path, "a path has a NUL character; remove it")
        return [os.path.normpath(os.path.join(folder, os.path.expanduser(p))) for p in listed]


def read_config(path: str) -> Config | None:
    """The config in a file; None for a `pyproject.toml` that has no table of ours."""
    text = read_text(path)
    shared = os.path.basename(path) == "pyproject.toml"
    if shared and "machoscope" not in text:
        return None
    table = parse_toml(text, path)
    tools = table.get("tool")
    if isinstance(tools, dict) and "machoscope" in tools:
        table = tools["machoscope"]
    elif shared:
        return None
    if isinstance(table, dict) and isinstance(version := table.get("version"), int):
        check_version(version, CONFIG_VERSION, path)
    return Config(path, convert(table, Settings, path))


def find_config(given: str | None = None) -> Config:
    """The given file, else the nearest one from the working folder up to the repository's root."""
    if given is not None:
        if config := read_config(given):
            return config
        raise InputError(given, "it has no [tool.machoscope] table")
    try:
        start = Path.cwd()
    except FileNotFoundError:  # a deleted folder holds no config, and has no parents
        return Config()
    for folder in (start, *start.parents):
        for candidate in (folder / "machoscope.toml", folder / "pyproject.toml"):
            if os.path.isfile(candidate) and (config := read_config(os.path.relpath(candidate))):
                return config
        if os.path.exists(folder / ".git"):
            break
    return Config()

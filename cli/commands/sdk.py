"""`sdk`."""

from pathlib import Path

import click

from .. import exits, output
from ..options import PATH, json_option

_TARGETS = {
    "macosx": "arm64-apple-macos",
    "iphoneos": "arm64-apple-ios",
    "iphonesimulator": "arm64-apple-ios-simulator",
    "appletvos": "arm64-apple-tvos",
    "watchos": "arm64_32-apple-watchos",
    "xros": "arm64-apple-xros",
}
_MOST_WARNINGS = 5


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...", type=PATH)
@click.option("-o", "--output", "destination", type=PATH, required=True, help="The file to write.")
@click.option("--xcode-sdk", metavar="NAME", help="An SDK that xcrun knows, such as iphoneos.")
@click.option("--sysroot", type=PATH, metavar="DIR", help="An SDK's folder.")
@click.option("--target", metavar="TRIPLE", help="Such as arm64-apple-ios17.")
@click.option("-I", "includes", type=PATH, metavar="DIR", multiple=True, help="Find headers here.")
@click.option("-F", "folders", type=PATH, metavar="DIR", multiple=True, help="And frameworks here.")
@click.option("-D", "macros", metavar="NAME[=VALUE]", multiple=True, help="Define a macro.")
@click.option("-X", "extra", metavar="FLAG", multiple=True, help="Pass any other flag to clang.")
@click.option("--clang", type=PATH, help="The compiler [default: clang on PATH].")
@json_option
def sdk(
    sources: tuple[str, ...],
    destination: str,
    xcode_sdk: str | None,
    sysroot: str | None,
    target: str | None,
    includes: tuple[str, ...],
    folders: tuple[str, ...],
    macros: tuple[str, ...],
    extra: tuple[str, ...],
    clang: str | None,
    as_json: bool,
) -> int:
    """Describe system classes from their headers, for --sdk.

    A SOURCE is a system framework's name, a .framework, a folder of headers or one header.
    All that it imports is described too.

    \b
    Examples:
      machoscope sdk UIKit WebKit --xcode-sdk iphoneos -o ios.json
      machoscope resolve My.app MyView setFrame: --sdk ios.json
    """
    from tempfile import TemporaryDirectory

    from machoscope.base.files import refuse_to_replace, write_atomically
    from machoscope.system.clang import Headers, find_clang, xcode_sdk_path
    from machoscope.system.sdk_builder import describe_headers

    from .. import documents

    refuse_to_replace(destination, sources)
    if xcode_sdk:
        sysroot = sysroot or xcode_sdk_path(xcode_sdk)
    if sysroot:  # such as iPhoneOS17.2.sdk
        target = target or _TARGETS.get(Path(sysroot).stem.lower().rstrip("0123456789."))
    options = {
        "-isysroot": [sysroot],
        "-target": [target],
        "-I": includes,
        "-F": folders,
        "-D": macros,
    }
    flags = [word for flag, values in options.items() for v in values if v for word in (flag, v)]
    with TemporaryDirectory() as scratch:
        headers = Headers(find_clang(clang), sources, [*flags, *extra], Path(scratch))
        described = describe_headers(headers, target)
    write_atomically(destination, described.encode())
    counts = {
        kind: sum(len(getattr(framework, kind)) for framework in described.frameworks)
        for kind in ("classes", "categories", "protocols")
    }
    if as_json:
        problems = [{"image": destination, "message": text} for text in described.diagnostics]
        documents.write(documents.versioned(problems, path=destination, **counts))
    else:
        output.show([f"{destination}: " + ", ".join(f"{n:,} {kind}" for kind, n in counts.items())])
    for problem in described.diagnostics[:_MOST_WARNINGS]:
        output.warning(problem)
    if described.diagnostics:
        output.warning("the headers have errors, so the description may lack declarations")
    return exits.UNDETERMINED if described.diagnostics else exits.SUCCESS

"""What a scan passed over, though it may hold code."""

from functools import partial

from ..base.limits import MAX_ZIP_BYTES
from ..model.bundles import Unopened
from .sources import Findings, Source


def list_unopened(findings: Findings) -> list[Unopened]:
    unopened, room = [], MAX_ZIP_BYTES // 4
    for source in findings.unopened:
        room -= source.inflated_size
        look = partial(_may_hold_code, source) if room >= 0 else _may_hold_anything
        why = "an archive among other files is not opened; give it by itself"
        unopened.append(Unopened(source.path, "its contents", why, look))
    for path in findings.leading_out:
        why = "the link leads out of the folder; add it with --with"
        unopened.append(Unopened(path, "its contents", why, _may_hold_anything))
    return unopened


def _may_hold_code(source: Source) -> bool:
    from .zips import may_hold_code  # slow to import

    return may_hold_code(source)


def _may_hold_anything() -> bool:
    return True

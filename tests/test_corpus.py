import hashlib

import pytest

from corpus import PACKAGES, wheel
from support import run

pytestmark = pytest.mark.corpus
SLICES = [(name, *row) for name, package in PACKAGES.items() for row in package["slices"]]


def digest(names):
    return hashlib.sha256("\n".join(sorted(names)).encode()).hexdigest()[:16]


@pytest.mark.parametrize("row", SLICES, ids=lambda row: f"{row[0]}-{row[2]}")
def test_counts_and_digests(row):
    name, file, arch, *expected = row
    ran = run("dump", wheel(name), "--arch", arch)
    (image,) = (image for image in ran.json["images"] if image["path"].endswith(f".whl/{file}"))
    selectors = [
        method["selector"]
        for owner in image["classes"] + image["categories"]
        for method in owner["instance_methods"] + owner["class_methods"]
    ]
    counts = [len(image["classes"]), len(image["categories"]), len(selectors)]
    assert [*counts, digest(c["name"] for c in image["classes"]), digest(selectors)] == expected
    assert (ran.code, ran.json["diagnostics"]) == (0, [])

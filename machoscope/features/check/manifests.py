"""Which privacy manifests speak for an image.

Apple wants one in the bundle that holds the executable or the dynamic library. An SDK that is
linked statically brings its own, in a resource bundle or in a framework that has no code.
"""

from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from machoscope.formats.containers.privacy import (
    Manifest,
    code_bundle,
    in_resource_bundle,
    read_manifest,
)
from machoscope.formats.containers.resources import ResourceKind, resource_kind
from machoscope.model.bundles import Resource
from machoscope.model.image import Image
from machoscope.model.linking import FileType
from machoscope.workspace.linking import was_scanned
from machoscope.workspace.programs import Workspace


class Coverage(NamedTuple):
    """The manifests that count for an image in the `bundle` of that name.

    `of_other_sdks` came with static SDKs into a bundle around it, and may describe its code too.
    """

    bundle: str
    own: list[Manifest]
    of_other_sdks: list[Manifest]


class _Filed(NamedTuple):
    resource: Resource
    bundle: PurePosixPath
    of_static_sdk: bool


class Manifests:
    """Finds the privacy manifests of a workspace's images, and reads each once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._read: dict[Resource, Manifest] = {}
        self._filed: dict[tuple[Resource, ...], list[_Filed]] = {}

    def covering(self, image: Image) -> Coverage | None:
        """The manifests that count for an image. None if it has no bundle, or none was given."""
        placement = self._workspace.placement(image)
        if placement is None or not was_scanned(self._workspace.homes[image], image):
            return None
        bundle = code_bundle(placement.location)
        if bundle is None:
            return None
        if placement.resources not in self._filed:
            self._filed[placement.resources] = list(self._iter_filed(placement.resources))
        coverage = Coverage(bundle.name, [], [])
        for filed in self._filed[placement.resources]:
            if filed.bundle == bundle:
                coverage.own.append(self._manifest(filed.resource))
            elif filed.of_static_sdk and filed.bundle in bundle.parents:
                coverage.of_other_sdks.append(self._manifest(filed.resource))
        return coverage

    def _manifest(self, resource: Resource) -> Manifest:
        if resource not in self._read:
            self._read[resource] = read_manifest(resource)
        return self._read[resource]

    def _iter_filed(self, resources: tuple[Resource, ...]) -> Iterator[_Filed]:
        for resource in resources:
            location = PurePosixPath(resource.location)
            if resource_kind(location) is not ResourceKind.PRIVACY_MANIFEST:
                continue
            bundle = code_bundle(resource.location)
            if bundle is None:
                continue
            nested = in_resource_bundle(resource.location, bundle)
            if not nested and location.parent != bundle:
                continue
            host = code_bundle(str(bundle))
            if host and bundle.suffix == ".framework" and bundle not in self._bundles_with_code:
                yield _Filed(resource, host, of_static_sdk=True)
            else:
                yield _Filed(resource, bundle, of_static_sdk=nested)

    @cached_property
    def _bundles_with_code(self) -> set[PurePosixPath | None]:
        """Xcode embeds a static framework with an empty library in place of its archive."""
        bundles = set()
        for image in self._workspace.images:
            placement = self._workspace.placement(image)
            imports = set(image.symbols.imports) - {"dyld_stub_binder"}
            if placement and image.file_type != FileType.OBJECT and (imports or image.all_classes):
                bundles.add(code_bundle(placement.location))
        return bundles

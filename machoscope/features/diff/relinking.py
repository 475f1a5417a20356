"""An app's program, with a given release of a library in place of any copy that it has."""

from collections.abc import Collection

from machoscope.base.text import file_name
from machoscope.loading.mapped import MappedProgram, spaces_of
from machoscope.model.image import Image
from machoscope.model.linking import SYSTEM_PREFIXES, FileType
from machoscope.model.program import Program
from machoscope.workspace.programs import Workspace


def copies_in(app: Workspace, *releases: Workspace) -> set[Image]:
    """The app's images that are some release of the library."""
    identities = {_identity(image) for release in releases for image in release.images}
    return {
        image
        for image in app.images
        if image.file_type != FileType.EXECUTABLE and _identity(image) in identities
    }


def _identity(image: Image) -> tuple[str, str]:
    return image.file_type, file_name(image.install_name) if image.install_name else image.name


def relinked(program: Program, copies: Collection[Image], release: Workspace) -> Program:
    """The program as it would load with `release` in place of its `copies` of the library."""
    kept = [image for image in program.images if image not in copies]
    # What both took from a sysroot is loaded once.
    system = {image.path: image for image in program.system_images}
    everything = dict.fromkeys(image for each in release.programs for image in each.images)
    added = [image for image in everything if image.path not in system]
    by_name = {image.install_name: image for image in reversed(added)}
    by_leaf = {file_name(i.install_name): i for i in reversed(added) if i.install_name}
    links = dict(program.libraries)
    spaces = dict(spaces_of(program))
    for each in reversed(release.programs):
        links |= each.libraries
        spaces |= spaces_of(each)

    def library_for(user: Image, name: str) -> Image | None:
        found = links.get(user, {}).get(name)
        if found and found not in copies:
            return system.get(found.path, found)
        if name in by_name or name.startswith(SYSTEM_PREFIXES):
            return by_name.get(name)
        return by_leaf.get(file_name(name))

    images = (*kept, *added)
    libraries = {
        image: {d.name: found for d in image.dependencies if (found := library_for(image, d.name))}
        for image in images
    }
    # The library is there at launch, and is registered before those who link it.
    first, *later = (
        tuple(image for image in batch if image not in copies)
        for batch in program.batches or (program.images,)
    )
    return MappedProgram(
        images=images,
        batches=((*first, *added), *filter(None, later)),
        libraries=libraries,
        system_images=program.system_images.union(*(p.system_images for p in release.programs)),
        declarations=program.declarations,
        stubs=(*program.stubs, *release.programs[0].stubs),
        system_classes=program.system_classes,
        spaces=spaces,
    )

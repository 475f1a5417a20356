"""What headers take from the real SDK, instead of declaring it themselves."""

from machoscope.loading.apple.classes import AppleClasses

# The frameworks that define the structs with these prefixes. Foundation has the rest.
_STRUCT_HOMES = {
    "CG": "CoreGraphics",
    "CA": "QuartzCore",
    "CM": "CoreMedia",
    "CL": "CoreLocation",
    "MK": "MapKit",
    "MTL": "Metal",
    "SCN": "SceneKit",
    "UI": "UIKit",
    "NS": "Foundation",
    "_NS": "Foundation",
}


class SystemImports:
    """Tells whether the SDK declares a name, and gathers the frameworks that do."""

    def __init__(self, apple: AppleClasses) -> None:
        self._apple = apple
        self._frameworks = {"Foundation"}

    def has_class(self, name: str) -> bool:
        """Whether the SDK declares the class. If so, its framework will be imported."""
        declared = self._apple.declaration(name)
        if declared and declared.superclass:  # Foundation brings the root classes
            self._frameworks.add(declared.framework)
        return declared is not None

    def has_protocol(self, name: str) -> bool:
        """Whether the SDK declares the protocol. If so, its framework will be imported."""
        declared = self._apple.protocol_declaration(name)
        if declared and name != "NSObject":
            self._frameworks.add(declared.framework)
        return declared is not None

    def has_struct(self, name: str) -> bool:
        """Whether the SDK defines the struct. If so, its framework will be imported."""
        homes = [home for prefix, home in _STRUCT_HOMES.items() if name.startswith(prefix)]
        if not homes or name not in self._apple.table.struct_names:
            return False
        if name == "NSDirectionalEdgeInsets":
            homes = ["AppKit" if self._apple.table.platform == "macos" else "UIKit"]
        self._frameworks.update(homes)
        return True

    @property
    def lines(self) -> list[str]:
        """An `#import` for each framework that has proved to be needed so far."""
        return [f"#import <{name}/{name}.h>" for name in sorted(self._frameworks)]

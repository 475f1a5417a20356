"""The release number, and the version of the JSON documents."""

VERSION = "0.2.0"
SCHEMA_VERSION = 1

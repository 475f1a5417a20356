"""The release number, and the version of the JSON documents."""

VERSION = "0.1.0"
SCHEMA_VERSION = 1

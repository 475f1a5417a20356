"""Coverage-guided fuzzing of the parsers: `python tests/fuzz.py CORPUS_DIR -max_total_time=900`.

It needs atheris. Seed CORPUS_DIR with the files of samples/forms.
"""

import contextlib
import sys

import atheris

with atheris.instrument_imports(include=["machoscope"]):
    from machoscope.api.runtime import Runtime
    from machoscope.containers.tbd import parse_stubs
    from machoscope.encoding.declarations import describe_method, describe_property
    from machoscope.errors import FormatError, MachoscopeError
    from machoscope.loader.load import load
    from machoscope.store.writer import read_everything
    from machoscope.views.structure.records import RecordReader


def read_binary(data):
    program = load(data)
    read_everything(program.images)
    runtime = Runtime(program)
    for image in program.images:
        with contextlib.suppress(FormatError):
            list(image.space.fixups)
        for symbol in image.space.symbols.exports_starting("_")[:8]:
            image.exported_class(symbol)
        reader = RecordReader(image)
        for cls in image.classes[:2]:
            runtime.resolve(cls.name, "teach")
            list(reader.walk(reader.link_to(cls)))


def one_input(data):
    with contextlib.suppress(MachoscopeError):
        if len(data) > 1024:
            read_binary(data)
            return
        text = data.decode(errors="replace")
        describe_method("-", "a:", text)
        describe_property("p", text)
        parse_stubs(data, "arm64")


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()

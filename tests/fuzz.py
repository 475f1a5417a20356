"""Coverage-guided fuzzing of the parsers: `python tests/fuzz.py CORPUS_DIR -max_total_time=900`.

It needs atheris. Seed CORPUS_DIR with the files of samples/forms.
"""

import contextlib
import sys

import atheris

with atheris.instrument_imports(include=["machoscope"]):
    from machoscope import audit, info, swift_types, unused
    from machoscope.base.errors import FormatError, MachoscopeError
    from machoscope.features.sends import sends
    from machoscope.formats.containers.tbd import parse_stubs
    from machoscope.loading.load import load
    from machoscope.loading.mapped import space_of
    from machoscope.model.encoding.declarations import describe_method, describe_property
    from machoscope.queries.structure.records import RecordReader
    from machoscope.runtime.public import Runtime


def read_binary(data):
    program = load(data)
    runtime = Runtime(program)
    for image in program.images:
        image.read_everything()
        space = space_of(program, image)
        with contextlib.suppress(FormatError):
            list(space.fixups)
        for symbol in list(space.symbols.exports_starting("_"))[:8]:
            image.exported_class(symbol)
        reader = RecordReader(image, space)
        for cls in image.classes[:2]:
            runtime.resolve(cls.name, "teach")
            list(reader.walk(reader.link_to(cls)))
    sends(program)
    swift_types(program)
    info(program, signature=True, strings=True, function_starts=True)
    audit(program)
    unused(program)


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

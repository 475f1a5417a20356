import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import machoscope
from machoscope.model.encoding.declarations import (
    describe_method,
    describe_property,
    describe_variable,
)
from machoscope.model.encoding.parser import EncodingError, parse_signature, parse_type
from machoscope.model.encoding.properties import parse_attributes
from machoscope.model.encoding.sizes import size_and_alignment
from support import TYPES


@pytest.mark.parametrize(
    ("encoding", "declaration"),
    [
        ("Q", "unsigned long long v"),
        ("r*", "const char *v"),
        ('@"A<P><Q>"', "A<P, Q> *v"),
        ('@"<P>"', "id<P> v"),
        ("^?", "void (*v)()"),
        ("^[4i]", "int (*v)[4]"),
        ("[4^i]", "int *v[4]"),
        ("^^{S}", "struct S **v"),
        ("b3", "unsigned int v : 3"),
        ('@?<i@?@"A"B>', "int (^v)(A *, BOOL)"),
        ('{?="o"@"x"i}', "struct { id o; int x; } v"),
        ('{?="o"@"A""x"i}', "struct { A *o; int x; } v"),
        ('{Fn<void (int)>="p"^v}', "struct Fn<void (int)> v"),
        ("(U=if)", "union U v"),
        (" ", "_Float16 v"),
        ("{Unclosed=", "? v /* {Unclosed= */"),
    ],
)
def test_variables(encoding, declaration):
    assert describe_variable("v", encoding) == declaration


@pytest.mark.parametrize(
    ("selector", "types", "declaration"),
    [
        ("send:", "v@:@", "- (void)send:(id)arg1"),
        ("send:", "v@*", "- send: /* v@* */"),
        ("a:b:", "36@0:816i32", "- (?)a:(?)arg1 b:(int)arg2"),
        ("post:", "Vv24@0:8o^@16", "- (oneway void)post:(out id *)arg1"),
    ],
)
def test_methods(selector, types, declaration):
    assert describe_method("-", selector, types) == declaration


def test_a_comma_inside_a_type_does_not_end_it():
    decoded = parse_attributes("T{Tp<int, 3>=[3i]},R,GisOn,V_p")
    assert (decoded.type, decoded.ivar, decoded.accessors("on")) == (
        "{Tp<int, 3>=[3i]}",
        "_p",
        ("isOn",),
    )
    assert describe_property("n", 'T@"A",W,N') == "@property (nonatomic, weak) A *n"


def test_sizes_are_those_that_clang_recorded():
    ivars = machoscope.load(TYPES).find_class("Types").ivars
    measured = {v.name: size_and_alignment(parse_type(v.type), "arm64") for v in ivars}
    assert {name for name, size in measured.items() if size is None} == {"flag", "mode", "state"}
    assert all(measured[v.name] in (None, (v.size, v.alignment)) for v in ivars)


@given(st.text('cid@#:*^?[]{}()<>="b09rAj, x', max_size=30))
def test_any_text_parses_or_is_shown_raw(text):
    with contextlib.suppress(EncodingError):
        parse_signature(text, 1)
    try:
        parse_type(text)
    except EncodingError:
        assert text in describe_variable("v", text)
    assert "name" in describe_property("name", text)

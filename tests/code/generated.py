"""Seeded Objective-C in which every probe send has its own selector and known possible classes.

Each statement comes with its effect on the variables. Conditions are opaque and statements only
copy values, so every class that reaches a probe here can reach it at run time too.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

PARENTS = {
    "NSObject": None,
    "NSString": "NSObject",
    "Animal": "NSObject",
    "Dog": "Animal",
    "Puppy": "Dog",
    "Cat": "Animal",
    "Tool": "NSObject",
    "Hammer": "Tool",
}
OWN_CLASSES = [name for name in PARENTS if not name.startswith("NS")]
VARIABLES = ("a", "b", "c")

DECLARATIONS = """
typedef struct { double x, y, width, height; } Rect;
typedef struct { double x, y; } Point;
typedef struct { long first, second; } Pair;
typedef struct { long words[5]; } Big;
typedef struct { long tag; __unsafe_unretained id first, second; } Holder;
int coin(void), number(void);
id anything(void);
void risky(void), keep(id block), replace(id *place), remember(__strong id *place);
void scramble(void *memory);
@interface NSObject (Declared)
- (NSUInteger)countByEnumeratingWithState:(void *)state objects:(void *)to count:(NSUInteger)n;
- (void)replace:(id *)place;
@end
@interface Tool : NSObject @end
@interface Hammer : Tool @end
@class Dog, Cat;
@interface Animal : NSObject { @public Tool *tool; Dog *dog; id loose; Tool *rack[2]; }
@property(nonatomic) Cat *rival;
@property(weak) Tool *borrowed;
@end
@interface Dog : Animal { @public Hammer *hammer; } @end
@interface Puppy : Dog @end
@interface Cat : Animal { @public NSString *name; } @end
"""
DEFINITIONS = """
#define APART __attribute__((noinline))
static id onlyCats, pets, givenAway, filledHere, shelf[2], label = @"label";
static struct { id first, second; } couple;
static id listed;
__strong id *listing = &listed;
id exported;
APART static void fill(__strong id *place) { *place = [Hammer new]; }
APART void setGlobals(void) {
    onlyCats = [Cat new];
    pets = [Cat new];
    givenAway = [Cat new]; filledHere = [Cat new]; listed = [Cat new]; exported = [Cat new];
    shelf[0] = [Cat new]; shelf[1] = [Dog new];
    couple.first = [Cat new]; couple.second = [Dog new];
}
APART void changeGlobals(void) {
    pets = [Dog new];
    if (coin()) remember(&givenAway);
    if (coin()) fill(&filledHere);
    if (coin()) shelf[number()] = [Hammer new];
    if (coin()) scramble(&couple);
    if (coin()) label = [Tool new];
}
APART static id makeDog(void) { return [Dog new]; }
APART static id makePet(void) { if (coin()) return [Cat new]; return makeDog(); }
APART static id makeDeep(int n) { return n ? makeDeep(number()) : coin() ? [Cat new] : makeDog(); }
APART static id makeOrAsk(void) { if (coin()) return [Cat new]; return anything(); }
APART static id second(id first, id other) { keep(first); return other; }
APART static id shared(void) {
    static id instance; static long once;
    dispatch_once(&once, ^{ instance = [Hammer new]; });
    return instance;
}
"""
METHODS = {
    "Animal": """
        - (id)toy { return [Hammer new]; }
        - (id)friend { return [Dog new]; }
        - (id)me { return self; }
        - (id)twin { return [[self class] new]; }
        - (id)initOdd { return [super init]; }
        + (id)make { return [[self alloc] init]; }
        + (Class)helper { return [Tool class]; }""",
    "Dog": "- (id)pupOrSelf { return coin() ? self : [Puppy new]; }",
    "Puppy": "- (id)friend { return [Cat new]; } + (Class)helper { return [Hammer class]; }",
    "Cat": """
        - (id)friend { return [Tool new]; }
        - (id)initOdd { return (id)[Hammer new]; }""",
}
# Parameters that come before a block's or a method's objects, and move them to other registers.
PADDINGS = ("int", "double", "float", "Rect", "Point", "Pair", "Big", "long double", "char")
RESULTS = ("void", "double", "Rect", "Point", "Pair", "Big")
FORMS = """direct direct direct super wide_send branch branch ternary loop switch enumeration
    exception out_parameter remembered pointer array struct block weak_capture shared_capture
    kind_test stale_kind_test guard"""


class Origin(NamedTuple):
    """A class that an object may have, and the form of source that it came from."""

    name: str
    is_class: bool
    form: str


Possible = frozenset[Origin]
State = dict[str, Possible]


@dataclass
class Probe:
    form: str
    guarded: bool
    is_super: bool = False
    possible: set[Origin] = field(default_factory=set)


class Code(NamedTuple):
    text: str
    effect: Callable[[State], State] = lambda state: state


def ancestry(name):
    return [name, *ancestry(PARENTS[name])] if name else []


def family(name):
    return [other for other in PARENTS if name in ancestry(other)]


def objects(form, names, is_class=False):
    names = names.split() if isinstance(names, str) else names
    return frozenset(Origin(name, is_class, form) for name in names)


ANYTHING = objects("opaque", PARENTS)


def joined(*states):
    return {name: frozenset().union(*(state[name] for state in states)) for name in states[0]}


def sequence(*parts):
    def effect(state):
        for part in parts:
            state = part.effect(state)
        return state

    return Code("\n".join(part.text for part in parts), effect)


def repeated(body):
    """The effect of running `body` any number of times."""

    def effect(state):
        while (wider := joined(state, body.effect(state))) != state:
            state = wider
        return state

    return effect


class Generator:
    """`source` is the program, and `probes` has the truth by selector.

    With STUBS defined, probes call `objc_msgSend$selector`, for which the linker makes stubs.
    """

    def __init__(self, seed, methods=12):
        self.probes: dict[str, Probe] = {}
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self._forms = [getattr(self, f"_{name}") for name in FORMS.split()]
        self._guarded = False
        self._wide = []
        bodies = {}
        for index in range(methods):
            self._owner, self._in_class_method = self._pick(OWN_CLASSES), self._chance(0.2)
            category = " (Extra)" if self._chance(0.25) else ""
            bodies.setdefault(self._owner + category, []).append(self._method(index))
        implementations = [
            f"@implementation {name}\n{METHODS.get(name, '')}\n"
            + "\n".join(bodies.get(name, ()))
            + "\n@end"
            for name in dict.fromkeys([*OWN_CLASSES, *bodies])
        ]
        self.source = "\n".join([DECLARATIONS, self._header(), DEFINITIONS, *implementations])

    def _header(self):
        plain = [name for name in self.probes if ":" not in name]
        methods = "".join(f"- (void){name};\n" for name in plain)
        stubs = "".join(f'void {name}(id) asm("_objc_msgSend${name}");\n' for name in plain)
        return f"""@interface NSObject (Probes)
            {methods}
            - (id)toy; - (id)friend; - (id)me; - (id)twin; - (id)pupOrSelf;
            - (id)initOdd; + (id)make; + (Class)helper;
            {self._wide_declarations()}
            @end
            #if STUBS
            {stubs}
            #define SEND(receiver, selector) selector(receiver)
            #else
            #define SEND(receiver, selector) [(id)(receiver) selector]
            #endif"""

    def _wide_declarations(self):
        return "".join(
            f"- ({self._pick(RESULTS)}){name}(double)x with:(Rect)rect and:(Big)big;\n"
            for name in self._wide
        )

    def _chance(self, share):
        return self._random.random() < share

    def _method(self, index):
        sign, result = "+" if self._in_class_method else "-", self._pick(RESULTS)
        start = sequence(*(self._assignment(name, copies=False) for name in VARIABLES))
        body = sequence(start, self._body(2, 4), *map(self._probe_variable, VARIABLES))
        body.effect({})
        ending = "" if result == "void" else f"return ({result}){{0}};"
        head = f"{sign} ({result})run{index}:({self._pick(PADDINGS)})padding with:(id)given"
        return f"{head} {{\nid {', '.join(VARIABLES)};\n{body.text}\n{ending}\n}}"

    # Expressions

    def _value(self):
        """An expression that reads no variable, and what it may give."""
        name, animal = self._pick(OWN_CLASSES), self._pick(family("Animal"))
        friends = {"Animal": "Dog", "Dog": "Dog", "Puppy": "Cat", "Cat": "Tool"}
        common = [
            (f"[{name} new]", objects("new", name)),
            (f"[[{name} alloc] init]", objects("alloc init", name)),
        ]
        choices = [
            *common * 6,
            (f"[{name} class]", objects("class reference", name, True)),
            ('@"text"', objects("constant string", "NSString")),
            ("nil", frozenset()),
            ("anything()", ANYTHING),
            ("given", ANYTHING),
            ("onlyCats", objects("global", "Cat")),
            ("pets", objects("global of two classes", "Cat Dog")),
            ("label", objects("global with a first value", "NSString Tool")),
            ("givenAway", objects("global given away", PARENTS)),
            ("listed", objects("global that data points at", PARENTS)),
            ("exported", objects("exported global", PARENTS)),
            ("filledHere", objects("global filled through a pointer", "Cat Hammer")),
            ("shelf[1]", objects("global array", "Dog Hammer")),
            ("couple.second", objects("global struct given away", PARENTS)),
            ("shared()", objects("singleton", "Hammer")),
            ("makeDog()", objects("function result", "Dog")),
            ("makePet()", objects("function with two results", "Cat Dog")),
            ("makeDeep(number())", objects("recursive function", "Cat Dog")),
            ("makeOrAsk()", objects("function with an opaque result", PARENTS)),
            (f"second([Cat new], [{name} new])", objects("returned argument", name)),
            (f"[{animal} make]", objects("factory", animal)),
            (f"[[{animal} new] me]", objects("returned self", animal)),
            (f"[[{animal} new] friend]", objects("method result", friends[animal])),
            ("[[Dog new] pupOrSelf]", objects("self or another", "Dog Puppy")),
            ("[[Cat alloc] initOdd]", objects("init of another class", "Hammer")),
        ]
        owners = family(self._owner)
        own = [("self", objects("self", owners, self._in_class_method))] * 3
        own.append(("[self class]", objects("class of self", owners, True)))
        if self._in_class_method:
            own.append(("[self new]", objects("new of self", owners)))
        elif "Animal" in ancestry(self._owner):
            own += [
                ("self->tool", objects("ivar", family("Tool"))),
                ("self->dog", objects("ivar", family("Dog"))),
                ("self->dog->hammer", objects("ivar of an ivar", "Hammer")),
                ("self->loose", ANYTHING),
                ("self->rack[1]", objects("ivar array", family("Tool"))),
                ("self.rival", objects("property", "Cat")),
                ("self.rival.borrowed", objects("weak property", family("Tool"))),
                ("[self toy]", objects("method result", "Hammer")),
                ("[self twin]", objects("twin of self", owners)),
                ("[self friend]", objects("overridden method", {friends[o] for o in owners})),
            ]
        text, possible = self._pick(choices + own * 2)
        return f"(id){text}", possible

    # Probes

    def _new_probe(self, form, is_super=False, ending=""):
        selector = f"probe{len(self.probes)}{ending}"
        self.probes[selector] = Probe(form, self._guarded, is_super)
        return selector, self.probes[selector]

    def _send(self, form, receiver, possible):
        """The text of a probe whose truth does not depend on the variables."""
        selector, probe = self._new_probe(form)
        probe.possible |= possible
        return f"SEND({receiver}, {selector});"

    def _probe_variable(self, name=None, form="variable"):
        name = name or self._pick(VARIABLES)
        selector, probe = self._new_probe(form)

        def effect(state):
            probe.possible |= state[name]
            return state

        return Code(f"SEND({name}, {selector});", effect)

    def _direct(self, depth):
        return Code(self._send("direct", *self._value()))

    def _super(self, depth):
        selector, probe = self._new_probe("super", is_super=True)
        probe.possible |= objects("super", PARENTS[self._owner], self._in_class_method)
        return Code(f"[super {selector}];")

    def _wide_send(self, depth):
        selector, probe = self._new_probe("struct result or arguments", ending=":with:and:")
        receiver, possible = self._value()
        probe.possible |= possible
        first = selector.partition(":")[0]
        self._wide.append(f"{first}:")
        return Code(f"[{receiver} {first}:1.5 with:(Rect){{1, 2, 3, 4}} and:(Big){{1}}];")

    # Control flow

    def _assignment(self, name=None, copies=True):
        name = name or self._pick(VARIABLES)
        if copies and self._chance(0.3):
            other = self._pick(VARIABLES)
            return Code(f"{name} = {other};", lambda state: state | {name: state[other]})
        text, possible = self._value()
        return Code(f"{name} = {text};", lambda state: state | {name: possible})

    def _body(self, depth, length=2):
        parts = []
        for _ in range(length):
            if depth and self._chance(0.8):
                parts.append(self._pick(self._forms)(depth - 1))
            else:
                parts.append(self._assignment())
            if self._chance(0.5):
                parts.append(self._probe_variable())
        return sequence(*parts)

    def _branch(self, depth):
        yes, no = self._body(depth), self._body(depth, self._pick((0, 1)))
        text = f"if (coin()) {{\n{yes.text}\n}} else {{\n{no.text}\n}}"
        return Code(text, lambda state: joined(yes.effect(state), no.effect(state)))

    def _ternary(self, depth):
        name, one, other = (self._pick(VARIABLES) for _ in range(3))
        choice = Code(
            f"{name} = coin() ? {one} : {other};",
            lambda state: state | {name: state[one] | state[other]},
        )
        return sequence(choice, self._probe_variable(name, "ternary"))

    def _loop(self, depth):
        one, other = self._random.sample(VARIABLES, 2)
        swap = Code(
            f"{{ id held = {one}; {one} = {other}; {other} = held; }}",
            lambda state: state | {one: state[other], other: state[one]},
        )
        body = sequence(self._probe_variable(one, "loop"), self._body(depth, 1), swap)
        return Code(f"while (coin()) {{\n{body.text}\n}}", repeated(body))

    def _switch(self, depth):
        cases = [
            (sequence(self._probe_variable(form="switch"), self._body(0, 1)), self._chance(0.6))
            for _ in range(6)
        ]

        def effect(state):
            leaving, falling = [state], state
            for body, breaks in cases:
                falling = body.effect(joined(state, falling))
                if breaks:
                    leaving.append(falling)
                    falling = state
            return joined(*leaving, falling)

        text = "\n".join(
            f"case {index}: {{ {body.text} }} {'break;' * breaks}"
            for index, (body, breaks) in enumerate(cases)
        )
        return Code(f"switch (number()) {{\n{text}\n}}", effect)

    def _enumeration(self, depth):
        body = sequence(Code(self._send("element", "each", ANYTHING)), self._body(depth, 1))
        return Code(f"for (id each in anything()) {{\n{body.text}\n}}", repeated(body))

    def _exception(self, depth):
        first, second, caught = self._assignment(), self._assignment(), self._pick(OWN_CLASSES)
        handler = sequence(
            Code(self._send("caught", "error", objects("caught", family(caught)))),
            self._probe_variable(form="in a handler"),
            self._body(0, 1),
        )

        def effect(state):
            middle = first.effect(state)
            last = second.effect(middle)
            return joined(last, handler.effect(joined(state, middle, last)))

        tried = f"risky(); {first.text} risky(); {second.text} risky();"
        return Code(f"@try {{ {tried} }} @catch ({caught} *error) {{\n{handler.text}\n}}", effect)

    # Memory

    def _out_parameter(self, depth):
        text, possible = self._value()
        before = self._send("before an out-parameter", "out", possible)
        call = self._pick(("replace(&out);", "[given replace:&out];"))
        after = self._send("out-parameter", "out", ANYTHING)
        return Code(f"{{ id out = {text}; {before} {call} {after} }}")

    def _remembered(self, depth):
        text, _ = self._value()
        probe = self._send("local given away earlier", "local", ANYTHING)
        return Code(f"{{ id local; remember(&local); local = {text}; risky(); {probe} }}")

    def _pointer(self, depth):
        (one, first), (other, second), (new, third) = (self._value() for _ in range(3))
        probe = self._send("store through either pointer", "left", first | third)
        probe += self._send("store through either pointer", "right", second | third)
        store = f"*(coin() ? &left : &right) = {new};"
        return Code(f"{{ id left = {one}, right = {other}; {store} {probe} }}")

    def _array(self, depth):
        (one, first), (other, second), (new, third) = (self._value() for _ in range(3))
        parts = [
            f"id row[2] = {{{one}, {other}}};",
            self._send("array element", "row[1]", second),
            self._send("array at any index", "row[number()]", first | second),
            f"row[number()] = {new};",
            self._send("array after a store at any index", "row[1]", second | third),
        ]
        return Code(f"{{ {' '.join(parts)} }}")

    def _struct(self, depth):
        (one, first), (other, second) = self._value(), self._value()
        parts = [
            f"id one = {one}, other = {other}; Holder holder = {{1, one, other}}, copy = holder;",
            self._send("struct field", "holder.first", first),
            self._send("copied struct", "copy.second", second),
            "scramble(&holder);",
            self._send("struct given away", "holder.second", ANYTHING),
        ]
        return Code(f"{{ {' '.join(parts)} }}")

    # Blocks

    def _block(self, depth):
        name = self._pick(OWN_CLASSES)
        argument = self._send("block argument", "typed", objects("block argument", family(name)))
        inner = sequence(self._probe_variable(form="nested capture"), self._direct(0))
        body = sequence(self._probe_variable(form="capture"), self._direct(0))
        if self._chance(0.5):
            body = sequence(body, Code(f"keep(^{{ {inner.text} }});", inner.effect))
        else:
            body = sequence(body, inner)
        result = self._pick(RESULTS)
        ending = "" if result == "void" else f"return ({result}){{0}};"
        head = f"^{result}({self._pick(PADDINGS)} padding, {name} *typed, NSString *text)"
        return Code(f"keep({head} {{ {argument}\n{body.text} {ending} }});", body.effect)

    def _weak_capture(self, depth):
        text, possible = self._value()
        probe = self._send("weak capture", "strong", possible)
        return Code(f"{{ __weak id weak = {text}; keep(^{{ id strong = weak; {probe} }}); }}")

    def _shared_capture(self, depth):
        (one, first), (other, second) = self._value(), self._value()
        inside = self._send("__block inside", "both", first | second)
        after = self._send("__block after", "both", first | second)
        block = f"keep(^{{ {inside} both = {other}; }});"
        return Code(f"{{ __block id both = {one}; {block} {after} }}")

    # Guards

    def _under_guard(self, make):
        outer, self._guarded = self._guarded, True
        made = make()
        self._guarded = outer
        return made

    def _tested(self, condition, yes, no):
        """Both branches, in one of the ways to write them."""
        return self._pick(
            (
                f"if ({condition}) {{\n{yes}\n}} else {{\n{no}\n}}",
                f"if (!{condition}) {{\n{no}\n}} else {{\n{yes}\n}}",
                f"if ({condition} == NO) {{\n{no}\n}} else {{\n{yes}\n}}",
            )
        )

    def _kind_test(self, depth):
        name = self._pick(OWN_CLASSES)
        passing = objects("kind test", family(name))
        failing = objects("opaque", set(PARENTS) - set(family(name)))
        condition = f"[tested isKindOfClass:[{name} class]]"
        yes = self._under_guard(lambda: self._send("kind test passed", "tested", passing))
        if self._chance(0.7):  # or else the compiler makes one send of both branches
            yes += " risky();"
        text = self._tested(condition, yes, self._send("kind test failed", "tested", failing))
        either = self._send("kind test or another", "tested", ANYTHING)
        text += f" if ({condition} || coin()) {{ {either} }}" if self._chance(0.5) else either
        return Code(f"{{ id tested = anything(); {text} }}")

    def _stale_kind_test(self, depth):
        """In a loop, the object that passed the test is not the one that the call gives next."""
        probe = self._under_guard(lambda: self._send("kind test of another", "last", ANYTHING))
        test = f"if ([next isKindOfClass:[Cat class]]) {{ {probe} }}"
        loop = f"while (coin()) {{ id next = anything(); {test} last = next; }}"
        return Code(f"{{ id last = nil; {loop} }}")

    def _guard(self, depth):
        yes, no = self._under_guard(lambda: self._body(depth)), self._body(0, 1)
        no = sequence(self._probe_variable(form="guard failed"), no)
        if self._chance(0.5):
            text = self._tested("[anything() respondsToSelector:@selector(toy)]", yes.text, no.text)
        else:
            test = "@available(macOS 15, watchOS 11, *)"
            text = f"if ({test}) {{\n{yes.text}\n}} else {{\n{no.text}\n}}"
        guard = Code(text, lambda state: joined(yes.effect(state), no.effect(state)))
        return sequence(guard, self._probe_variable(form="after a guard"))

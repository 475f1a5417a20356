import pytest

from support import APP, SAMPLES, refusal, run, saved


def steps(script, *options, path=APP):
    ran = run("trace", path, "-", "--json", *options, stdin=script)
    return ran.code, ran.json["steps"]


def test_a_swizzle_shows_what_it_changes():
    code, done = steps((SAMPLES / "swizzle.trace").read_text())
    assert [step["send"]["cache"] for step in done[:3]] == ["miss", "miss", "hit"]
    assert {change["message"] for change in done[3]["changes"]} == {
        "-[LGTeacher sayHello]",
        "-[LGTeacher prepare]",
        "-[LGPerson sayHello]",
    }
    assert (code, done[3]["caches"][0]["entries"]) == (0, {})


def test_every_step_as_people_type_them():
    script = """\ufeffversion 1\r
        # queries\r
        Responds  -[LGStudent sayHappy]   # no\r
        kind +LGPerson NSObject
        conforms LGStudent NSObject
        alloc LGPerson
        add -[LGPerson greet] = -[LGPerson sayHello]
        method +[LGPerson greet]
        replace -[LGStudent greet]
        super -[LGStudent greet]
        send -[nil greet]
        load
        cache +LGPerson
    """
    code, done = steps(script)
    assert [step["answer"] for step in done[:7]] == [False, True, True, True, True, None, None]
    assert done[7]["send"]["implementation"]["selector"] == "sayHello"
    assert (code, done[8]["send"]["verdict"], len(done[9]["answer"])) == (0, "nil", 2)
    assert "the fast path" in run("trace", APP, "-", stdin=script).out


def test_exit_codes():
    assert [
        steps(line)[0] for line in ("-[LGPerson a]", "-[LGView a]", "kind LGView LGPerson")
    ] == [1, 3, 3]


def test_a_compiled_resolver_runs_once():
    path = SAMPLES / "message/resolves.bin"
    _, done = steps("-[Message sendMessage:] x2", "--run-hooks", path=path)
    assert [(s["send"]["verdict"], s["send"]["cache"]) for s in done] == [
        ("resolved", "miss"),
        ("found", "hit"),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("exchnge -[A a] -[A b]", "did you mean exchange"),
        ("kind LGPerson", "expected `kind CLASS ANCESTOR`"),
        ("-[LGPersn a]", "did you mean LGPerson"),
        ("exchange -[LGPerson sayHello] -[LGPerson sayHelo]", "there is no method"),
        ("super -[LGPerson a] from LGStudent", "does not descend"),
        ("-[LGPerson init] x0", "repeats"),
        ("version 2", "upgrade"),
    ],
)
def test_a_bad_line_is_reported_before_anything_runs(line, cause):
    message = refusal("trace", APP, saved("a.trace", f"-[LGPerson init]\n\n{line}\n"))
    assert "a.trace:3: " in message
    assert cause in message

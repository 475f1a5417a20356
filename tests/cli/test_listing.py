import json
import subprocess
import sys

import click
import pytest
from machoscope_cli.main import cli

from support import APP, SUITE, TYPES, compiled, form, refusal, run, saved


def class_names(*options):
    return [c["name"] for c in run("classes", APP, "--json", *options).json["images"][0]["classes"]]


def test_filters():
    assert class_names("--name", "teach") == ["LGTeacher"]
    assert class_names("--name", "LG[RV]*") == ["LGView", "LGRelay"]
    assert class_names("--inherits", "LGPerson") == ["LGStudent", "LGTeacher"]
    assert class_names("--adopts", "LGLearner") == ["LGStudent"]
    assert "1 more may match" in run("classes", APP, "--inherits", "NSObject").err
    assert "did you mean LGPerson" in refusal("classes", APP, "--inherits", "LGPersn")
    assert "none of the 5 classes" in run("classes", APP, "--swift").err


def test_tree():
    assert run("classes", APP, "--tree", "--inherits", "LGPerson").out.splitlines()[1:] == [
        "└─ LGPerson",
        "   ├─ LGStudent",
        "   └─ LGTeacher",
    ]


def test_categories_protocols_and_show():
    assert "UIView(LGStyle)" in run("categories", APP, "--on", "UIView").out
    assert "LGLearner" in run("protocols", APP).out
    assert "- (void)restThen:(void (^)(BOOL))arg1" in run("show", APP, "LGLearner").out
    assert "+ (void)load" in run("show", APP, "LGTeacher(Late)").out
    assert "did you mean LGPerson" in refusal("show", APP, "LGPersn")


def test_dump_has_the_promised_keys_and_is_repeatable():
    ran = run("dump", APP)
    (image,) = ran.json["images"]
    person = image["classes"][0]
    assert (ran.json["schema_version"], ran.json["diagnostics"]) == (1, [])
    assert (image["path"], image["arch"], person["superclass"]) == (str(APP), "arm64", "NSObject")
    assert person["metaclass"].keys() == {"address", "flags", "instance_start", "instance_size"}
    assert person["instance_methods"][0].keys() >= {"selector", "types", "imp"}
    assert person["ivars"][0].keys() >= {"name", "type", "offset", "size"}
    assert person["properties"][0].keys() >= {"name", "attributes"}
    assert image["categories"][0].keys() >= {"name", "class", "class_methods", "protocols"}
    assert run("dump", APP).out == ran.out


def test_a_fat_file_names_its_choice():
    assert "read arm64 of" in run("classes", form("fat")).err
    assert "(armv7)" in run("classes", form("fat"), "--arch", "armv7").out
    assert "no i386 slice; it has" in refusal("classes", form("fat"), "--arch", "i386")


def test_a_file_without_objective_c_is_an_empty_success_with_a_note():
    ran = run("classes", compiled("plain.bin", "int f(void) { return 1; }"))
    assert (ran.code, ran.out) == (0, "")
    assert "no " in ran.err


@pytest.mark.parametrize("options", [(), ("--json",), ("--tree",)])
def test_names_from_a_binary_cannot_drive_the_terminal(options):
    hostile = "\x1b[2J\u202e\n".encode()
    ran = run(
        "classes",
        saved("x.bin", APP.read_bytes().replace(b"LGPerson\0", hostile + b"\0")),
        *options,
    )
    assert "2J" in ran.out
    assert not {"\x1b", "\u202e"} & set(ran.out + ran.err)


@pytest.mark.parametrize("name", cli.list_commands(click.Context(cli)))
def test_help_has_an_example_and_fits(name):
    text = run(name, "--help").out
    assert f"  machoscope {name} " in text
    assert max(map(len, text.splitlines())) <= 80


def test_help_does_not_import_lief():
    script = (
        "from machoscope_cli.main import cli; import sys; "
        "cli(['-h'], standalone_mode=False); sys.exit('lief' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_a_closed_pipe_is_no_error():
    command = [sys.executable, "-m", "machoscope_cli", "dump", SUITE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_find_takes_the_spellings_that_it_prints():
    def labels(*words):
        return [line.split(None, 2)[2] for line in run("find", APP, *words).out.splitlines()]

    assert labels("-[LGTeacher teach]") == labels("-teach", "--implements") != []
    assert labels("+say") == labels("+[LG* say*]") == ["+[LGPerson sayHappy]"]


def test_a_dump_of_a_folder_with_a_damaged_file_is_plain_json():
    for number, path in enumerate((APP, TYPES)):
        saved(f"folder/{number}", path.read_bytes())
    saved("folder/bad", APP.read_bytes().replace(b"sayHello\0", b"\0ayHello\0"))
    alone = run("dump", "folder")
    assert run("dump", "folder", "--no-cache") == alone
    assert any("empty selector" in d["message"] for d in alone.json["diagnostics"])
    assert alone.out == json.dumps(alone.json, indent=2, ensure_ascii=False) + "\n"


def test_a_misspelled_protocol_is_pointed_out():
    assert "did you mean LGLearner?" in run("classes", APP, "--adopts", "LGLerner").err

import asyncio

from machoscope_cli.browser.app import Browser

import machoscope
from machoscope.features.browse.explorer import explore
from support import APP, refusal

TO_CLASS_LIST = [*["down"] * 6, "enter", "down", "enter", "down"]


def drive(source, script):
    async def main():
        browser = Browser(explore(source))
        async with browser.run_test(size=(80, 24)) as pilot:

            async def press(*keys):
                for key in keys:
                    await pilot.press(key)
                await pilot.pause()
                return browser.view.record.title

            await script(browser, press)

    asyncio.run(main())


def test_enter_follows_pointers_and_escape_goes_back():
    async def script(browser, press):
        assert await press() == "mach_header_64"
        assert await press(*TO_CLASS_LIST) == "pointer LGPerson"
        assert await press("enter") == "objc_class LGPerson"
        assert await press("enter") == "objc_class LGPerson (metaclass)"
        assert await press("end", "enter") == "class_ro_t LGPerson (metaclass)"
        assert await press(*["down"] * 6, "enter") == "method_list_t"
        assert "sayHappy" in browser.view.record.fields[2].value
        assert await press("escape") == "class_ro_t LGPerson (metaclass)"
        field = browser.view.record.fields[browser.view.selected]
        text = browser.bytes.content
        marked = [
            text.plain[span.start : span.end] for span in text.spans if "reverse" in span.style
        ]
        assert (field.name, "".join(part for part in marked if len(part) == 2)) == (
            "baseMethods",
            field.raw,
        )

    drive(APP, script)


def test_search_address_and_resolve():
    student = machoscope.load(APP).find_class("LGStudent")

    async def script(browser, press):
        assert await press("slash", *"LGTeacher", "enter", "enter") == "objc_class LGTeacher"
        await press("r", *"teach", "enter")
        assert "-[LGTeacher(Late) teach]" in browser.screen.lines[1].plain
        assert (
            await press("escape", "g", *hex(student.address + 8), "enter") == "objc_class LGStudent"
        )
        assert browser.view.selected == 1
        for key, typed in (("g", "0x5"), ("g", "zz"), ("r", "a b"), ("slash", "[/")):
            assert await press(key, *typed, "enter") == "objc_class LGStudent"

    drive(APP, script)


def test_a_long_list_is_paged_and_markup_stays_text():
    names = ["[/red]", *(f"C{n}" for n in range(9999))]
    source = machoscope.synthesize("".join(f"[[classes]]\nname = '{name}'\n" for name in names))

    async def script(browser, press):
        assert await press(*TO_CLASS_LIST, "enter", "down") == "pointer [/red]"
        assert browser.outline.last_line < 250

    drive(source, script)


def test_it_needs_a_terminal():
    assert "needs a terminal" in refusal("browse", APP)


def test_the_tree_follows_a_jump_and_a_record_lists_what_refers_to_it():
    person = machoscope.load(APP).find_class("LGPerson")

    async def script(browser, press):
        assert await press("g", *hex(person.address), "enter") == "objc_class LGPerson"
        await press()
        assert browser.outline.cursor_node.data.node.link.address == person.address
        await press("x")
        await browser.workers.wait_for_complete()
        await press()
        lines = " ".join(line.plain for line in browser.screen.lines)
        assert "objc_class LGStudent.superclass" in lines
        assert "code in _main" in lines
        assert await press("escape", "escape") == "mach_header_64"

    drive(APP, script)


def test_a_search_finds_a_string():
    async def script(browser, press):
        assert await press("slash", *"SALE", "enter", "enter") == "CFString"
        await press()
        assert browser.outline.cursor_node.data.node.title == "SALE"

    drive(APP.with_name("Shop.app"), script)

"""Time whole processes, in turn, and print Markdown tables."""

import argparse
import json
import os
import subprocess
import sys
from statistics import median

import crashes
import declared_receivers
import decompiled_agreement
import decompiled_behaviour
import inputs
import jobs
import live_receivers
import removals
import size_owners
import swift_calls
import swift_tables
from memory import peak_megabytes

RELEASE = "a4fefc9"
OUTPUT = inputs.CACHE / "output"
# k2l would go to the network at every start. Python gets its defaults, as a user has them.
ENVIRONMENT = os.environ | {
    "KTOOL_NO_UPDATE_CHECK": "1",
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONUNBUFFERED": "",
    "MACHOSCOPE_CACHE_DIR": str(jobs.CACHE_FOLDER),
}
# A child's peak memory starts from its parent's, so a small process launches each job.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - started
print(seconds, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=sys.stderr)
"""
MEMORY_UNIT = 1e6 if sys.platform == "darwin" else 1e6 / 1024


def run_once(job: jobs.Job) -> tuple[float, float]:
    """Run a job, and give its seconds and peak megabytes."""
    command = [sys.executable, "-S", "-c", LAUNCHER, *map(str, job.command)]
    environment = ENVIRONMENT | {"MACHOSCOPE_NO_CACHE": "" if job.prepare else "1"}
    if job.prepare:
        job.prepare()
    with OUTPUT.open("wb") as output:
        ran = subprocess.run(
            command, stdout=output, stderr=subprocess.PIPE, env=environment, check=True
        )
    seconds, memory, code = ran.stderr.split()[-3:]
    if int(code) != job.exit_code:
        sys.exit(f"{job.name} exited {int(code)}: {ran.stderr.decode()}")
    return float(seconds), int(memory) / MEMORY_UNIT


def memory_of_all(job: jobs.Job) -> float:
    """The peak megabytes of a job's processes together, in a run of its own, with no cache."""
    environment = ENVIRONMENT | {"MACHOSCOPE_NO_CACHE": "1"}
    command = list(map(str, job.command))
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as running:
        return peak_megabytes(running)


def measure(chosen: list[jobs.Job], runs: int) -> dict[str, tuple[float, float, int]]:
    """By job: the median time and memory, and the items in its output. The first run is untimed."""
    counts = {}
    for job in chosen:
        run_once(job)
        counts[job.name] = job.count(OUTPUT.read_bytes())
        if counts[job.name] != job.expected and not job.peer:
            sys.exit(f"{job.name} gave {counts[job.name]:,} of {job.expected:,} items")
    rounds = [[run_once(job) for job in chosen] for _ in range(runs)]
    return {
        job.name: (median(s for s, _ in samples), median(m for _, m in samples), counts[job.name])
        for job, samples in zip(chosen, zip(*rounds, strict=True), strict=True)
    }


def table(title: str, heading: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (heading, ["---"] + ["--:"] * (len(heading) - 1), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def commands(runs: int) -> None:
    for fixups in inputs.FORMATS:
        chosen = jobs.on_generated(10_000, fixups)
        results = measure(chosen, runs)
        rows = []
        for job in chosen:
            seconds, memory, _ = results[job.name]
            ratio = seconds / results["floor"][0]
            rows.append([job.name, f"{seconds:.2f}", f"{ratio:.2f}", f"{memory:.0f}"])
        table(f"10,000 classes, {fixups}", ["Job", "Seconds", "Times the floor", "MB"], rows)


def scaling(runs: int) -> None:
    sizes = (1_000, 10_000, 100_000)
    for fixups in inputs.FORMATS:
        results = [measure(jobs.on_generated(size, fixups)[:-1], runs) for size in sizes]
        rows = [
            [
                name,
                *(f"{result[name][0]:.2f} s, {result[name][1]:,.0f} MB" for result in results),
                " / ".join(f"{results[2][name][n] / results[1][name][n]:.1f}" for n in (0, 1)),
            ]
            for name in results[0]
        ]
        table(
            f"Growth, {fixups}",
            ["Job", *(f"{size:,}" for size in sizes), "Last step, time / memory"],
            rows,
        )


def large(runs: int) -> None:
    results = measure(jobs.on_large_inputs(), runs)
    rows = [[name, f"{seconds:.2f}", f"{mb:.0f}"] for name, (seconds, mb, _) in results.items()]
    table("Large inputs", ["Job", "Seconds", "MB"], rows)


def peers(runs: int) -> None:
    for title, path, methods in (
        ("Peers on Instabug", inputs.instabug(), inputs.INSTABUG_METHODS),
        ("Peers on 10,000 classes, opcodes", inputs.generated(10_000, "opcodes"), 200_000),
    ):
        results = measure(
            [jobs.floor(path), jobs.dump(path, methods), *jobs.peers(path, methods)], runs
        )
        rows = [
            [
                name,
                f"{seconds:.2f}",
                f"{seconds / results['dump'][0]:.2f}",
                f"{memory:.0f}",
                "" if name == "floor" else f"{count:,}",
            ]
            for name, (seconds, memory, count) in results.items()
        ]
        table(title, ["Job", "Seconds", "Times dump", "MB", f"Methods, of {methods:,}"], rows)


def code(runs: int) -> None:
    rows = []
    for title, path in (("Instabug", inputs.instabug()), ("Sentry", inputs.sentry())):
        chosen = list(filter(None, (jobs.sends(path), jobs.cross_references(path))))
        results = measure(chosen, runs)
        for job in chosen:
            total, *known = _sends_found(job)
            seconds, memory, _ = results[job.name]
            shares = (f"{count / total:.1%}" for count in known)
            rows.append([title, job.name, f"{total:,}", *shares, f"{seconds:.2f}", f"{memory:.0f}"])
    heading = ["File", "Job", "Sends", "Selector", "Receiver", "Guessed", "Seconds", "MB"]
    table("Sends", heading, rows)


def _sends_found(job: jobs.Job) -> tuple[int, int, int, int]:
    """How many sends the job found, and its known selectors, known receivers and guesses."""
    run_once(job)
    output = OUTPUT.read_bytes()
    if job.peer:
        return output.count(b"send "), output.count(b"send True"), output.count(b" True\n"), 0
    summary = json.loads(output)["summary"]
    return tuple(
        summary[key] for key in ("total", "selector_known", "receiver_known", "receiver_guessed")
    )


def code_growth(runs: int, sizes: tuple[int, ...] = (1, 10, 100)) -> None:
    rows, last = [], None
    for megabytes in sizes:
        job = jobs.on_generated_code(megabytes)
        seconds, _, count = measure([job], runs)["sends"]
        memory = memory_of_all(job)
        step = f"{seconds / last[0]:.1f} / {memory / last[1]:.1f}" if last else ""
        rows.append([f"{megabytes} MB", f"{count:,}", f"{seconds:.2f}", f"{memory:,.0f}", step])
        last = seconds, memory
    heading = ["Code", "Sends", "Seconds", "MB, all processes", "Step, time / memory"]
    table("Growth of sends", heading, rows)


def crash(runs: int) -> None:
    agreed = crashes.agreement(inputs.sentry(), inputs.sentry_dsym(), count=100, seed=1)
    table("Crashes in Sentry", ["Agree with LLVM"], [[f"{agreed} of 100"]])
    folder = crashes.deep_reports(inputs.instabug(), count=1000)
    results = measure(jobs.crashes(folder, inputs.instabug()), runs)
    rows = [[name, f"{seconds:.2f}", f"{mb:.0f}"] for name, (seconds, mb, _) in results.items()]
    table("Crashes in Instabug", ["Job", "Seconds", "MB"], rows)


def swift(runs: int) -> None:
    dwarf = inputs.sentry_dsym() / "Contents/Resources/DWARF/Sentry"
    binaries = {"Sentry": (inputs.sentry(), dwarf)}
    binaries |= {"AXe": (inputs.axe(),) * 2, "pynib": (inputs.nib_runtime(),) * 2}
    rows = [[name, *map(str, swift_tables.judge(*paths))] for name, paths in binaries.items()]
    table("Swift's tables, stripped", ["Binary", "Symbols show", "Found", "Wrong"], rows)
    if "SWIFT_FRONTEND" not in os.environ:
        print("SWIFT_FRONTEND is not set, so Swift's calls are left out", file=sys.stderr)
        return
    rows = []
    for level in ("Onone", "O", "Osize"):
        tallies = [swift_calls.judge(seed, level) for seed in range(200, 220)]
        rows.append([f"-{level}", *(str(sum(column)) for column in zip(*tallies, strict=True))])
    table("Swift's calls", ["Level", "Calls", "Missed", "Listed as unused", "Wrongly"], rows)


def repeated(runs: int) -> None:
    for title, chosen in jobs.with_and_without_cache().items():
        results = measure(chosen, runs)
        base = results[chosen[0].name][0]
        rows = [
            [name, f"{seconds:.2f}", f"{seconds / base:.2f}", f"{memory:.0f}"]
            for name, (seconds, memory, _) in results.items()
        ]
        table(title, ["Job", "Seconds", "Times the first", "MB"], rows)


def app(runs: int) -> None:
    results = measure(jobs.on_an_app(), runs)
    rows = [[name, f"{seconds:.2f}", f"{mb:.0f}"] for name, (seconds, mb, _) in results.items()]
    table("check on Flet.app", ["Run", "Seconds", "MB"], rows)


def side_by_side(runs: int) -> None:
    rows = []
    for job, other in jobs.beside_a_measure(RELEASE):
        (own, _, _), (theirs, _, _) = measure([job, other], runs).values()
        rows.append([job.name, f"{own:.2f}", other.name, f"{theirs:.2f}", f"{own / theirs:.2f}"])
    table("Side by side", ["Job", "Seconds", "Beside", "Seconds", "Ratio"], rows)


def receivers(runs: int) -> None:
    live = live_receivers.judge(range(300, 340))
    counts = live.ran.total(), live.known.total(), len(live.wrong), live.crashed
    print(*live.wrong, sep="\n", file=sys.stderr)
    table(
        "Receivers, live",
        ["Ran", "Known", "Wrong", "Programs that crash"],
        [[f"{count:,}" for count in counts]],
    )
    columns = ("typed", "known", "known_wrong", "guessed", "guessed_wrong")
    tallies = {name: declared_receivers.judge(name) for name in declared_receivers.PROJECTS}
    rows = [
        [name, *(f"{getattr(t, column):,}" for column in columns)] for name, t in tallies.items()
    ]
    table(
        "Receivers, declared", ["Source", "Typed", "Known", "Disagree", "Guessed", "Disagree"], rows
    )


def removed(runs: int) -> None:
    rows = []
    for title, path, models in (
        ("Sentry", inputs.sentry(), []),
        ("Instabug", inputs.instabug(), [inputs.instabug_model()]),
    ):
        total, in_an_app, alone = removals.reported(path, rounds=runs, seed=1, models=models)
        rows.append([title, str(total), f"{in_an_app / total:.1%}", f"{alone / total:.1%}"])
    table("Removed methods that check warns of", ["File", "Removed", "In an app", "Alone"], rows)


def decompile(runs: int) -> None:
    rows = []
    for name, image in decompiled_agreement.real_images().items():
        t = decompiled_agreement.judge(*image)
        counts = t.methods, len(t.failed), len(t.lost), len(t.invented), t.with_goto, t.with_asm
        rows.append([name, *(f"{count:,}" for count in counts)])
    table(
        "Decompiled methods",
        ["Image", "Methods", "Failed", "Lost", "Invented", "goto", "asm"],
        rows,
    )
    ran = decompiled_behaviour.judge(range(200, 240))
    differing = sum(fault.what == "behaves otherwise" for fault in ran.faults)
    counts = ran.alike, ran.with_asm.total(), len(ran.faults) - differing, differing
    heading = ["Alike", "With asm", "Not compiled", "Behave otherwise"]
    table("Compiled again", heading, [[f"{count:,}" for count in counts]])
    print(*ran.faults, sep="\n", file=sys.stderr)


def owners(runs: int) -> None:
    rows = []
    for name, path in {
        "Instabug": inputs.fat_instabug("ios-arm64_armv7"),
        "AXe": inputs.axe(),
    }.items():
        rows.append([name, *(f"{share:.1%}" for share in size_owners.judge(path))])
    table(
        "Code in a stripped copy", ["File", "Same size", "Same owner", "No owner", "Another"], rows
    )


SUITES = {
    suite.__name__.replace("_", "-"): suite
    for suite in (
        commands,
        scaling,
        large,
        peers,
        code,
        code_growth,
        crash,
        swift,
        repeated,
        app,
        side_by_side,
        receivers,
        removed,
        decompile,
        owners,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - SUITES.keys():
        parser.error(f"no suite {unknown.pop()}")
    inputs.CACHE.mkdir(parents=True, exist_ok=True)
    for suite_name in arguments.suites or SUITES:
        SUITES[suite_name](arguments.runs)

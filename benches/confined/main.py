"""Compares real work in the sandbox with the same work outside. `scripts/confined` runs this."""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path

from machine import Machine, disable_landlock, free_port
from work import PACKAGES, PROJECTS, Package, Project

# A line that gives one test's result: in TAP, from pytest, from Rust's runner, from hiredis's, and LMDB's only one.
RESULT = re.compile(r"^ *((?:not )?ok \d+.*|\S+::.* (?:PASSED|FAILED|ERROR|SKIPPED|XFAIL)|test .* \.\.\. \w+|#\d+ .*(?:PASSED|FAILED)|  Entries(?=:))", re.M)
FAILURE = re.compile(r"^not ok|FAILED|ERROR")


def download(source: tuple[str, str, str], directory: Path) -> None:
    registry, name, version = source
    archive = directory.with_suffix(".tgz")
    if registry == "npm":
        packed = subprocess.check_output(["npm", "pack", "--silent", f"{name}@{version}"], cwd=directory.parent, text=True)
        (directory.parent / packed.strip()).rename(archive)
    elif registry == "crates":
        urllib.request.urlretrieve(f"https://static.crates.io/crates/{name}/{name}-{version}.crate", archive)
    else:
        index = f"https://pypi.org/simple/{name}/"
        link = re.search(rf'href="([^"#]*-{version}\.tar\.gz)', urllib.request.urlopen(index).read().decode())[1]
        urllib.request.urlretrieve(urllib.parse.urljoin(index, link), archive)
    subprocess.run(["tar", "-xzf", archive, "--no-same-owner", "--strip-components=1", "-C", directory], check=True)
    archive.unlink()


def new_checkout(machine: Machine, name: str) -> Path:
    checkout = machine.home / name
    shutil.rmtree(checkout, ignore_errors=True)
    checkout.mkdir()
    machine.run(checkout, "git init")
    return checkout


def compare(machine: Machine, name: str, package: Package, runs: int) -> tuple[str, bool]:
    checkout = new_checkout(machine, name)
    download(package.source, checkout)
    project = checkout / package.directory
    for command in package.set_up:
        _, status, output = machine.run(project, machine.allowed(project, command))
        if status != 0:
            raise RuntimeError(f"{command}: {output[-2000:]}")
    confined = machine.allowed(project, package.test)
    if " confine " not in confined:
        raise RuntimeError("the tests were not confined; `sayso doctor` says why")

    # The first run fills the caches. Then the two take turns.
    machine.run(project, confined)
    turns = [[machine.run(project, command) for command in (package.test, confined)] for _ in range(runs)]
    plain_time, confined_time = (statistics.median(took for took, _, _ in side) for side in zip(*turns))
    plain, inside = ({f"exit {status}", *RESULT.findall(output)} for _, status, output in turns[-1])
    for difference in sorted(plain ^ inside)[:20]:
        print(f"{name}, only {'outside' if difference in plain else 'confined'}: {difference}", file=sys.stderr)
    count, failed = len(plain) - 1, sum(1 for result in plain if FAILURE.search(result))
    is_same, is_quick = plain == inside and count > failed, confined_time <= plain_time * 1.1 + 0.1
    times = f"{confined_time:.2f} s against {plain_time:.2f} s{'' if is_quick else ', **too slow**'}"
    return f"{count} tests, {failed} failing, {'the same' if is_same else '**not the same**'}; {times}", is_same and is_quick


def add_files(machine: Machine, checkout: Path, project: Project) -> None:
    for path, text in project.files.items():
        (checkout / path).parent.mkdir(exist_ok=True)
        (checkout / path).write_text(text)
        (checkout / path).chmod(0o755)
    machine.run(checkout, project.by_hand)


def build(machine: Machine, name: str, project: Project) -> tuple[str, bool]:
    machine.run(new_checkout(machine, name), project.download)
    checkout, port = new_checkout(machine, name), str(free_port())
    for number, (command, wanted) in enumerate(project.calls):
        told = machine.through_claude(checkout, command.replace("{port}", port))
        if wanted not in told or "Sayso's sandbox kept" in told or "Exit code" in told:
            raise RuntimeError(f"{command}: {told[-2000:]}")
        if number == 0:
            add_files(machine, checkout, project)
    rows = machine.decisions(f"limit={len(project.calls)}")
    confined = sum(row["code"] == "confined" for row in rows)
    return f"{len(project.calls)} calls through Claude Code, {confined} of them confined", confined > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("home", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--without-landlock", action="store_true")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - {*PACKAGES, *PROJECTS}:
        parser.error(f"{', '.join(unknown)} is not among {', '.join([*PACKAGES, *PROJECTS])}")
    if options.without_landlock:
        disable_landlock()

    machine, all_met = Machine(options.programs, options.home), True
    print("| work | result | prompts | met |\n|---|---|---|---|", flush=True)
    try:
        for name in options.names or [*PACKAGES, *PROJECTS]:
            earlier = machine.decisions("decision=deny")
            try:
                result, met = compare(machine, name, PACKAGES[name], options.runs) if name in PACKAGES else build(machine, name, PROJECTS[name])
            except RuntimeError as error:
                print(f"{name}: {error}", file=sys.stderr)
                result, met = "**did not run**", False
            prompts = [row["input"] for row in machine.decisions("decision=deny") if row not in earlier]
            print(f"| {name} | {result} | {prompts or 0} | {'yes' if met and not prompts else '**no**'} |", flush=True)
            all_met &= met and not prompts
    finally:
        machine.server.kill()
    sys.exit(0 if all_met else 1)


main()

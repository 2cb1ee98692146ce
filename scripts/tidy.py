#!/usr/bin/env python3
"""Runs clang-tidy on the C++ files named, or on all of them: scripts/tidy.py [FILE...]

`scripts/tidy.py --since COMMIT` takes those that have changed since, and for each changed header a
file that includes it. It takes all if the checks have changed, or the clone lacks that commit.

Much of clang-tidy's time goes on the headers of the standard library, so files are joined
into batches that share that cost. A batch can only pass its files. Those that draw any complaint in
one, be it a finding or a clash of names, are checked again alone, and only that verdict counts.
"""

import bisect
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
BATCH = 20
# Finds a clash of names in the time that it takes to parse.
ONE_CHECK = "--checks=-*,misc-unused-alias-decls"
# A name that is declared at the margin, which clang-format keeps for a namespace's own members.
DECLARED = re.compile(
    r"^(?:struct|class|enum class|using) (\w+)(?= [{=:])"
    r"|^(?!using|template|namespace)[\w\[][^(={\n]*[ *&](\w+)(?:[({]| =)",
    re.MULTILINE,
)


def compiler_flags() -> list[str]:
    """Every definition and include folder of the build, so that any files can share a batch."""
    flags: dict[tuple[str, ...], None] = {}
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        for word, following in itertools.pairwise(words):
            if word == "-isystem":
                flags[word, following] = None
            elif word.startswith(("-D", "-I")):
                flags[(word,)] = None
    return ["-std=c++20", *itertools.chain.from_iterable(flags)]


def installed_header_flags() -> list[str]:
    """For tests/install, which includes the headers by their released paths."""
    build = ["cmake", "--build", str(ROOT / "build"), "--target", "rackcast-released-headers"]
    subprocess.run(build, stdout=subprocess.DEVNULL, check=True)
    return ["-std=c++20", "-isystem", str(ROOT / "build/include/rackcast")]


def batches_of(files: list[Path]) -> list[list[Path]]:
    """Keeps apart the files that seem to declare the same name. A wrong guess costs only time."""
    batches: list[tuple[list[Path], set[str]]] = []
    for file in files:
        names = {a or b for a, b in DECLARED.findall(file.read_text())}
        for members, taken in batches:
            if len(members) < BATCH and not names & taken:
                members.append(file)
                taken |= names
                break
        else:
            batches.append(([file], names))
    return [members for members, _ in batches]


def tidy(file: Path, flags: list[str], *options: str) -> str:
    """What clang-tidy has against a file; empty if nothing."""
    done = subprocess.run(
        ["clang-tidy", "--quiet", f"--config-file={CONFIG}", *options, file, "--", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    return "" if done.returncode == 0 else f"{done.stdout}{file}: exit {done.returncode}\n"


def complaints(files: list[Path], flags: list[str]) -> str:
    if len(files) <= 1:
        return "".join(tidy(file, flags) for file in files)
    texts = [file.read_text() + "\n" for file in files]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as batch:
        batch.write("".join(texts))
        batch.flush()
        report = tidy(Path(batch.name), flags, ONE_CHECK) or tidy(Path(batch.name), flags)
    if not report:
        return ""

    ends = list(itertools.accumulate(text.count("\n") for text in texts))
    lines = re.findall(rf"^{re.escape(batch.name)}:(\d+):\d+: error", report, re.MULTILINE)
    blamed = {files[bisect.bisect_left(ends, int(line))] for line in lines}
    if not blamed:  # it is in a header, or clang-tidy itself failed
        return report
    print("checking alone:", *sorted(file.name for file in blamed), file=sys.stderr)
    alone = "".join(tidy(file, flags) for file in sorted(blamed))
    return alone + complaints([file for file in files if file not in blamed], flags)


def git(*words: str) -> list[str]:
    return subprocess.check_output(["git", *words], cwd=ROOT, text=True).splitlines()


def sources() -> list[Path]:
    return [ROOT / name for name in git("ls-files", "*.cpp", ":!tests/frozen")]


def includers(header: str) -> list[Path]:
    """The sources that include it; or else those that include a header which does."""
    naming = [
        name
        for name in git("ls-files", "*.cpp", "*.h", ":!tests/frozen")
        if f'#include "{header}"' in (ROOT / name).read_text()
    ]
    direct = [ROOT / name for name in naming if name.endswith(".cpp")]
    return direct or [file for name in naming for file in includers(name)]


def changed_since(commit: str) -> list[Path]:
    known = subprocess.run(["git", "cat-file", "-e", commit], cwd=ROOT, check=False).returncode == 0
    changed = git("diff", "--name-only", commit) if known else [CONFIG.name]
    if CONFIG.name in changed:
        return sources()
    files = {file for file in sources() if str(file.relative_to(ROOT)) in changed}
    for header in (name for name in changed if name.endswith(".h")):
        found = includers(header)
        if not files.intersection(found):
            files.update(found[:1])
    return sorted(files)


def main() -> int:
    if sys.argv[1:2] == ["--since"]:
        files = changed_since(sys.argv[2])
    else:
        files = [Path(name).resolve() for name in sys.argv[1:]] or sources()
    flags = compiler_flags()
    installed = [file for file in files if file.is_relative_to(ROOT / "tests/install")]
    batches = batches_of([file for file in files if file not in installed])
    with ThreadPoolExecutor(int(os.environ.get("JOBS") or os.cpu_count() or 1)) as pool:
        report = "".join(pool.map(lambda batch: complaints(batch, flags), batches))
    report += "".join(tidy(file, installed_header_flags()) for file in installed)
    print(report or f"clang-tidy passed {len(files)} files, in {len(batches)} batches")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main())

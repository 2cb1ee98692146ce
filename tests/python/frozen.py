"""The frozen outputs and signatures of tests/frozen: how they are taken, and how they are compared.

After a deliberate change to a model, write the outputs again:

    PYTHONPATH=build/python .venv/bin/python tests/python/frozen.py

That takes new values, and refuses to drop a key or a column. The signatures are release 0.1's, and
are never written again.
"""

import csv
import inspect
import io
import json
import lzma
import math
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import rackcast
from support import COMMAND, ROOT

FOLDER = ROOT / "tests/frozen"
HAVE_CSV = {"run", "search", "sweep", "compare", "plan", "fleet", "validate"}
HAVE_JSON = HAVE_CSV | {"calibrate", "collective", "catalog", "diagnose"}
# Sentences, which may be reworded. One that was there must still be there.
PROSE = {"verdict", "warnings", "obstacles", "reason", "refusal", "what", "cost", "remedy"}


def commands():
    lines = (FOLDER / "commands.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def path_of(line):
    name = re.sub(r"\b[EF]/|\.toml|--set |--vary ", "", line)
    return FOLDER / "outputs" / (re.sub(r"\W+", "-", name).strip("-")[:120] + ".json.xz")


def stored(line):
    return json.loads(lzma.decompress(path_of(line).read_bytes()))


def output_of(line):
    spelt = line.replace(" E/", " configs/examples/").replace(" F/", " tests/fixtures/")
    words = shlex.split(spelt)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        words += ["--json"] * (words[0] in HAVE_JSON)
        words += ["--csv", table] * (words[0] in HAVE_CSV)
        words += ["--output", Path(folder, "own.toml")] * (words[0] == "calibrate")
        done = subprocess.run(
            [COMMAND, *words], cwd=ROOT, capture_output=True, text=True, check=False
        )
        assert done.stdout, done.stderr
        output = {"status": done.returncode}
        if words[0] in HAVE_JSON:
            output["json"] = json.loads(done.stdout.replace(f"{ROOT}/", ""))  # paths are absolute
        else:
            output["lines"] = done.stdout.splitlines()
        if table.exists():
            output["csv"] = list(csv.DictReader(io.StringIO(table.read_text())))
        return output


def _same(old, new, key):
    if isinstance(old, str) and isinstance(new, str):
        if key in PROSE:
            return bool(old) == bool(new)
        try:
            old, new = float(old), float(new)
        except ValueError:
            return old == new
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, rel_tol=1e-9, abs_tol=1e-12)  # libm's last digits vary
    return type(old) is type(new) and old == new


def differences(old, new, where="", key=""):
    """Each way in which `new` is not `old` with keys added."""
    if isinstance(old, dict) and isinstance(new, dict):
        kept = [name for name in old if name in new]
        if key == "csv" and [name for name in new if name in old] != kept:
            yield f"{where}: the columns changed their order"
        for name, value in old.items():
            if name in new:
                yield from differences(value, new[name], f"{where}.{name}", name)
            else:
                yield f"{where}.{name}: is missing"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from differences(before, after, f"{where}[{index}]", key)
    elif key != "version" and not _same(old, new, key):
        yield f"{where}: {old!r:.200} became {new!r:.200}"


def _parameters(function):
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def signatures():
    """Each public function's parameters, and each public class's bases, members and fields."""
    found = {}
    classes = {name: getattr(rackcast, name) for name in rackcast.__all__}
    classes |= {f"Result.{key}": part for key, part in rackcast._parts.PARTS.items()}
    for name, thing in classes.items():
        if not inspect.isclass(thing):
            found[name] = _parameters(thing)
            continue
        found[name] = []
        for base in thing.__mro__:
            if base.__name__ in rackcast.__all__ or base.__module__ == "builtins":
                found[f"{name} is a {base.__name__}"] = []
            if not base.__module__.startswith("rackcast"):
                continue
            for field in inspect.get_annotations(base):
                if not field.startswith("_"):
                    found.setdefault(f"{name}.{field}", [])
            for member in vars(base):
                value = getattr(thing, member)
                if inspect.isroutine(value) and not re.fullmatch(r"_[a-z]\w*[a-z]", member):
                    found[f"{name}.{member}"] = _parameters(value)
                elif not member.startswith("_"):
                    found[f"{name}.{member}"] = []
    return found


def main():
    for line in commands():
        output = output_of(line)
        if path_of(line).exists():
            changes = list(differences(stored(line), output))
            if lost := [change for change in changes if change.endswith("is missing")]:
                sys.exit(f"{line}\n" + "\n".join(lost))
            if not changes:
                continue
        print(line)
        path_of(line).write_bytes(lzma.compress(json.dumps(output).encode()))


if __name__ == "__main__":
    main()

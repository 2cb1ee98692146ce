"""Plain errors for arguments of the wrong type."""

from __future__ import annotations

import numbers
import os
import reprlib
from typing import NoReturn


def refuse(name: str, value: object, wanted: str) -> NoReturn:
    raise TypeError(f"{name} must be {wanted}, not {reprlib.repr(value)}")


def text(name: str, value: object, example: str) -> str:
    if not isinstance(value, str):
        refuse(name, value, f"text, such as {example}")
    return value


def path_text(name: str, value: object, wanted: str = "a file's path") -> str:
    found = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(found, str):
        refuse(name, value, wanted)
    return found


def count(name: str, value: object) -> int:
    """A DataFrame's row holds its counts as floats if any cell is one, so those serve too."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value % 1 != 0:
        refuse(name, value, "a whole number")
    return max(min(int(float(value)), 2**31 - 1), -(2**31))

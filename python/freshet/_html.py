"""Shows results in a notebook. Every name from a trace stays text."""

from __future__ import annotations

import html
import shlex
from collections.abc import Iterable, Mapping


def table(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    head = "".join(f"<th>{show(name)}</th>" for name in columns)
    body = "".join(
        "<tr>" + "".join(f"<td>{show(cell)}</td>" for cell in row) + "</tr>" for row in rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def show(value: object) -> str:
    """Any value of a command's JSON."""
    if isinstance(value, Mapping):
        return "".join(
            f"<div><b>{show(key)}</b>: {show(part)}</div>"
            for key, part in value.items()
            if part != []
        )
    if isinstance(value, list) and value and all(isinstance(row, Mapping) for row in value):
        columns = list(dict.fromkeys(name for row in value for name in row))
        return table(columns, ([row.get(name) for name in columns] for row in value))
    if isinstance(value, list) and value and str(value[0]).startswith("--"):
        return show(shlex.join(value))
    if isinstance(value, list):
        return " ".join(show(item) for item in value)
    # A notebook would typeset what lies between two dollar signs in one element.
    return "" if value is None else html.escape(str(value)).replace("$", "<span>$</span>")

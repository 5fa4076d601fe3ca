"""The command that lists the catalogue of tasks."""

from inspect import getdoc
from typing import Any

from rulenet.cli import options
from rulenet.cli.output import print_json, print_text
lazy from rulenet.tasks import catalogue
lazy from rulenet.tasks.mazes.maze import Maze


def tasks(as_json: options.AsJson = False) -> None:
    """List the tasks that have a name, and their options."""
    rows = _rows()
    if as_json:
        return print_json({"tasks": rows})
    width = max(len(row["name"]) for row in rows)
    groups: dict[str, list[str]] = {}
    for row in rows:
        line = f"  {row['name']:{width}}  {row['about']}"
        groups.setdefault(", ".join(row["options"]) or "none", []).append(line.rstrip())
    for names, lines in groups.items():
        print_text("\n".join([f"Options: {names}", *lines, ""]))
    return print_text(
        "The number in a name is a size that you can change, except in a maze's.\n"
        "Options follow the name, as in maze5:slip=0.25:noise_bits=30."
    )


def _rows() -> list[dict[str, Any]]:
    rows, mazes = [], Maze.names()
    for name, (make, size) in catalogue.entries.items():
        if name in mazes:
            maze = Maze(name)
            about = f"A maze of {maze.layout.empty} cells"
            about += " that needs memory." if maze.needs_memory else "."
        else:
            about = (getdoc(make) or "").partition("\n")[0]
        names = catalogue.options_of(make)[size is not None :]
        rows.append({"name": f"{name}{size or ''}", "options": names, "about": about})
    return rows

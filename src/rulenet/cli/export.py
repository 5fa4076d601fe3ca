"""The command that takes a model's rules to another program."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import print_text
from rulenet.storage import outputs
lazy from rulenet.loading import load_for_use

KINDS = {"python": outputs.PYTHON, "sql": outputs.SQL, "xlsx": outputs.WORKBOOK}


def export(
    model: options.ModelFile,
    to: Annotated[
        Literal["python", "sql", "xlsx"], option("--to", None, "The language.")
    ],
    out: Annotated[
        Path | None, option("--out", "FILE", "Write here, and print nothing.")
    ] = None,
    table: Annotated[
        str | None, option("--table", "NAME", "What SQL reads; by default data.")
    ] = None,
    keep: Annotated[
        list[str] | None, option("--keep", "COLUMN", "Copy in SQL. Repeatable.")
    ] = None,
) -> None:
    """Write a model as Python, as SQL, or as a workbook with live formulas."""
    if to != "sql" and (table or keep):
        raise ValueError("--table and --keep are for --to sql")
    if to == "xlsx" and not out:
        raise ValueError("a workbook cannot be printed: give --out FILE.xlsx")
    options.check_output(out, model, kind=KINDS[to])
    rules = load_for_use(model).rule_set()
    if to == "xlsx":
        contents = rules.to_xlsx()
    elif to == "sql":
        query = rules.to_sql((table or "data").split("."), keep or ())
        contents = f"-- {outputs.MARK}\n{query}\n".encode()
    else:
        contents = rules.to_python().encode()
    if out:
        KINDS[to].write(out, contents)
    elif sys.stdout.isatty():
        print_text(contents.decode())
    else:  # As bytes, since a value in a query must keep its own line ends.
        sys.stdout.buffer.write(contents)
        sys.stdout.flush()

"""The command that runs the papers' experiments."""

from importlib import import_module
from typing import Annotated

from typer import Argument

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import print_json, print_text, progress_bar
from rulenet.cli.studies import Out, Scheduler, Workers, resumable
lazy from rulenet.checks import unknown

PAPERS = "bull", "vasilyev"  # Modules of `experiments`, each with a `reproduce`.


def reproduce(
    out: Out,
    paper: Annotated[
        str | None,
        Argument(help=f"One of: {', '.join(PAPERS)}. By default all, a folder each."),
    ] = None,
    seeds: Annotated[
        int | None,
        option("--seeds", "N", "Runs to average, if not the paper's.", min=1),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a paper's experiments, and judge its claims."""
    if paper and paper not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    folders = {paper: out} if paper else {name: out / name for name in PAPERS}
    given = options.without_none(seeds=seeds, workers=workers, scheduler=scheduler)
    claims = []
    for name, folder in folders.items():
        with resumable(folder), progress_bar(f"Reproducing {name}") as progress:
            experiment = import_module(f"rulenet.experiments.papers.{name}")
            claims += experiment.reproduce(folder, progress=progress, **given)
    if as_json:
        print_json({"out": str(out), "claims": [claim._asdict() for claim in claims]})
    else:
        for claim in claims:
            if claim.kind == "paper":
                figures = f"    paper: {claim.paper}\n    ours:  {claim.ours}"
                print_text(f"{claim.claim}: {claim.verdict}\n{figures}")

"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import (
    print_csv,
    print_facts,
    print_json,
    print_text,
    records,
    save_plot,
)
lazy from rulenet.estimators.policy.policy import RuleNetPolicy
lazy from rulenet.learner.base import Learner
lazy from rulenet.loading import load_for_use
lazy from rulenet.plots.network import plot_network
lazy from rulenet.plots.wiring import plot_wiring
lazy from rulenet.ruleset.model import Model
lazy from rulenet.systems.connectionist.output import OutputParameters
lazy from rulenet.tasks import catalogue
lazy from rulenet.tasks.catalogue import is_file_name
lazy from rulenet.workflows.files import FileModel
lazy from rulenet.workflows.series_files import FileForecaster


def _on_files(model: Any, interval: float | None = None) -> Any:
    if model.learns_from == "series":
        return FileForecaster(model, interval)
    return FileModel.of(model)


@options.reads_table
def predict(
    model: options.ModelFile,
    file: options.TableFile,
    proba: Annotated[
        bool, option("--proba", None, "Add each class's probability.")
    ] = False,
    keep: Annotated[
        list[str] | None, option("--keep", "COLUMN", "Copy to the output. Repeatable.")
    ] = None,
    reasons: Annotated[
        int | None,
        option("--reasons", "N", "Add each row's N main reasons.", min=1, max=100),
    ] = None,
    ahead: Annotated[
        int | None, option("--ahead", "N", "Forecast the N steps after a series.")
    ] = None,
    interval: Annotated[
        float | None,
        option(
            "--interval", "SHARE", "Add a forecast's low and high, such as for 0.9."
        ),
    ] = None,
    as_json: options.AsJson = False,
    **reading: Any,
) -> None:
    """Print a prediction for each row of a table, as CSV."""
    loaded = load_for_use(model)
    for flag, value in ("--ahead", ahead), ("--interval", interval):
        if value is not None and loaded.learns_from != "series":
            raise ValueError(f"{flag} needs a model that was fitted with --lags")
    user = _on_files(loaded, interval)
    if ahead is None:
        extras = options.without_none(reasons=reasons)
        table = user.predict(file, proba, keep or (), **extras, **reading)
    elif proba or keep or reasons:
        raise ValueError(
            "--ahead makes new rows, so it takes no --keep, --proba or --reasons"
        )
    else:
        table = user.forecast(file, ahead, **reading)
    if as_json:
        print_json({"predictions": records(table)})
    else:
        print_csv(table)


@options.reads_table
def evaluate(
    model: options.ModelFile,
    subject: Annotated[
        str, Argument(metavar="FILE|TASK", help="A table, or a task as for learn.")
    ],
    target: Annotated[
        str | None, option("--target", "COLUMN", "If it is not named as in training.")
    ] = None,
    as_json: options.AsJson = False,
    **reading: Any,
) -> None:
    """Measure a model on a table or a task."""
    loaded = load_for_use(model)
    if (actor := loaded.for_tasks()) and _is_task(subject, actor):
        task = catalogue.task(subject)
        facts = {"task": subject, **task.facts(actor.evaluate(task))}
    else:
        facts = _on_files(loaded).evaluate(Path(subject), target, **reading)
    print_facts(facts, as_json)


def _is_task(subject: str, actor: Model) -> bool:
    """To a learner of single steps a file is a table, and to any other a maze."""
    takes_rows = isinstance(actor, Learner) and not actor.schema_.is_multi_step
    return not (takes_rows and is_file_name(subject))


def show(
    model: options.ModelFile,
    as_csv: Annotated[bool, option("--csv", None, "Print the rules as CSV.")] = False,
    scorecard: Annotated[
        bool, option("--scorecard", None, "Print a table of points for each column.")
    ] = False,
    top: Annotated[
        int | None,
        option("--top", "N", "How many rules; a classifier system words 10.", min=0),
    ] = None,
    plot: Annotated[
        Path | None, option("--plot", "FILE", "Draw a policy, a network or a rule.")
    ] = None,
    rule: Annotated[
        int | None, option("--rule", "N", "The rule to draw; by default 1.", min=1)
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a model's rules."""
    if as_csv + as_json + scorecard > 1:
        raise ValueError("choose one of --csv, --json and --scorecard")
    if scorecard and top is not None:
        raise ValueError("a scorecard is of all the rules, so it takes no --top")
    if rule and not plot:
        raise ValueError("--rule chooses the rule to draw, so it needs --plot FILE")
    options.check_plot(plot, model)
    loaded = load_for_use(model)
    if plot:
        save_plot(_picture(loaded.for_tasks(), rule, top), plot)
    if as_json:
        print_json({"rules": records(loaded.flat_rules(top))})
    elif as_csv:
        print_csv(loaded.flat_rules(top))
    elif scorecard:
        print_text(str(loaded.rule_set().scorecard()))
    elif top is None:
        print_text(str(loaded))
    else:
        print_text(loaded.describe(top))


def _picture(actor: Any, rule: int | None, top: int | None) -> Any:
    if actor is None:
        raise ValueError("--plot draws networks: for a table, see fit --report")
    if isinstance(actor, RuleNetPolicy) and rule:
        raise ValueError("--rule chooses a network rule, and a policy is drawn whole")
    if isinstance(actor, RuleNetPolicy):
        return actor.plot_policy()
    has_output_layer = isinstance(actor, OutputParameters)
    if has_output_layer and not rule:
        limit = options.without_none(top=top or None)
        return plot_network(actor.network(), actor.schema_, **limit)
    if (rule := rule or 1) > (count := len(actor.rules(text=False))):
        raise ValueError(f"there is no rule {rule}: the model has {count:,}")
    return plot_wiring(actor.wiring(rule - 1))  # People count from 1.

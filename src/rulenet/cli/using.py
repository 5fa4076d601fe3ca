"""The commands that use a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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

if TYPE_CHECKING:
    import pandas as pd


def learner_of(model: Any) -> Any:
    """Give the learner inside a fitted estimator, or else the model itself."""
    return getattr(model, "learner_", model)


def rules_of(model: Any, top: int | None = None) -> "pd.DataFrame":
    """Give the rules as a flat table. A forecaster's linear part comes last."""
    import pandas as pd

    if hasattr(model, "linear_part"):
        return model.flat_rules(top)
    is_net = hasattr(model, "rule_set_")  # Its bias is a row, but no rule.
    table = model.rules()[: None if top is None else top + is_net]
    if is_net and "weights" in table:
        weights = pd.DataFrame(list(table.pop("weights")), table.index, model.classes_)
        table = table.join(weights.fillna(0.0).add_prefix("weight_"))
    return table


def _on_files(model: Any, interval: float | None = None) -> Any:
    from rulenet.workflows.files import FileModel
    from rulenet.workflows.series_files import FileForecaster

    if hasattr(model, "lags"):
        return FileForecaster(model, interval)
    if interval is not None:
        raise ValueError("--interval needs a model that was fitted with --lags")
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
    from rulenet.loading import load_for_use

    user = _on_files(load_for_use(model), interval)
    if ahead is None:
        table = user.predict(file, proba, keep or (), **reading)
    elif not hasattr(user, "forecast"):
        raise ValueError("--ahead needs a model that was fitted with --lags")
    elif proba or keep:
        raise ValueError(
            "--ahead makes new rows, with nothing to --keep and no --proba"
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
    from rulenet.loading import load_for_use

    loaded = load_for_use(model)
    if not (hasattr(loaded, "rule_set_") or hasattr(loaded, "lags")):
        from rulenet.tasks.catalogue import is_file_name, score_facts, task_named

        learner = learner_of(loaded)
        if learner.schema_.is_multi_step or not is_file_name(subject):
            task = task_named(subject)
            facts = {"task": subject, **score_facts(task, learner.evaluate(task))}
            return print_facts(facts, as_json)
    facts = _on_files(loaded).evaluate(Path(subject), target, **reading)
    return print_facts(facts, as_json)


def show(
    model: options.ModelFile,
    as_csv: Annotated[bool, option("--csv", None, "Print the rules as CSV.")] = False,
    top: Annotated[
        int | None,
        option("--top", "N", "How many rules; a classifier system words 10.", min=0),
    ] = None,
    plot: Annotated[
        Path | None, option("--plot", "FILE", "Draw a network rule, or a CLCS or CXCS.")
    ] = None,
    rule: Annotated[
        int | None, option("--rule", "N", "The rule to draw; by default 1.", min=1)
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a model's rules."""
    from rulenet.loading import load_for_use

    if as_csv and as_json:
        raise ValueError("choose one of --csv and --json")
    if rule and not plot:
        raise ValueError("--rule chooses the rule to draw, so it needs --plot FILE")
    options.check_plot(plot, model)
    loaded = load_for_use(model)
    if plot:
        save_plot(_picture(learner_of(loaded), rule, top), plot)
    if as_json:
        print_json({"rules": records(rules_of(loaded, top))})
    elif as_csv:
        print_csv(rules_of(loaded, top))
    elif top is None:
        print_text(str(loaded))
    else:
        print_text(loaded.describe(top))


def _picture(learner: Any, rule: int | None, top: int | None) -> Any:
    from rulenet.plots.network import plot_network
    from rulenet.plots.wiring import plot_wiring

    if hasattr(learner, "rule_set_"):
        raise ValueError("--plot draws networks: for a table, see fit --report")
    if hasattr(learner, "network") and not rule:
        limit = options.without_none(top=top or None)
        return plot_network(learner.network(), learner.schema_, **limit)
    if (rule := rule or 1) > (count := len(learner.rules(text=False))):
        raise ValueError(f"there is no rule {rule}: the model has {count:,}")
    return plot_wiring(learner.wiring(rule - 1))  # People count from 1.

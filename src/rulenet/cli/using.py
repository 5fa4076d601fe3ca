"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import print_csv, print_facts, print_json, print_text, records


def learner_of(model: Any) -> Any:
    """Give the learner inside a fitted estimator, or else the model itself."""
    return getattr(model, "learner_", model)


def predict(
    context: Context,
    model: options.ModelFile,
    file: options.TableFile,
    proba: Annotated[
        bool, option("--proba", None, "Add each class's probability.")
    ] = False,
    keep: Annotated[
        list[str] | None, option("--keep", "COLUMN", "Copy to the output. Repeatable.")
    ] = None,
    header: options.Header = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    skip_lines: options.SkipLines = None,
    encoding: options.Encoding = None,
    as_json: options.AsJson = False,
) -> None:
    """Print a prediction for each row of a table, as CSV."""
    from rulenet.loading import load
    from rulenet.tables.files import predict_file

    reading = options.reading_options(context)
    table = predict_file(load(model), file, proba, keep or (), **reading)
    if as_json:
        print_json({"predictions": records(table)})
    else:
        print_csv(table)


def evaluate(
    context: Context,
    model: options.ModelFile,
    subject: Annotated[
        str, Argument(metavar="FILE|TASK", help="A table, or a task as for learn.")
    ],
    target: Annotated[
        str | None, option("--target", "COLUMN", "If it is not named as in training.")
    ] = None,
    header: options.Header = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    skip_lines: options.SkipLines = None,
    encoding: options.Encoding = None,
    as_json: options.AsJson = False,
) -> None:
    """Measure a model on a table or a task."""
    from rulenet.loading import load
    from rulenet.tasks.names import is_file_name, score_facts, task_named

    learner = learner_of(loaded := load(model))
    if is_file_name(subject) and not learner.schema_.is_multi_step:
        from rulenet.tables.files import evaluate_file

        reading = options.reading_options(context)
        facts = evaluate_file(loaded, Path(subject), target, **reading)
    else:
        task = task_named(subject)
        facts = {"task": subject, **score_facts(task, learner.evaluate(task))}
    print_facts(facts, as_json)


def show(
    model: options.ModelFile,
    as_csv: Annotated[bool, option("--csv", None, "Print the rules as CSV.")] = False,
    top: Annotated[
        int | None,
        option("--top", "N", "How many rules: 10 in words, else all.", min=0),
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
    from rulenet.loading import load

    if as_csv and as_json:
        raise ValueError("choose one of --csv and --json")
    if rule and not plot:
        raise ValueError("--rule chooses the rule to draw, so it needs --plot FILE")
    options.check_plot(plot, model)
    loaded = load(model)
    if plot:
        _picture(learner_of(loaded), rule, top).savefig(plot)
    if as_json:
        print_json({"rules": records(loaded.rules()[:top])})
    elif as_csv:
        print_csv(loaded.rules()[:top])
    else:
        print_text(loaded.describe(**options.without_none(top=top)))


def _picture(learner: Any, rule: int | None, top: int | None) -> Any:
    from rulenet.plots.network import plot_network
    from rulenet.plots.wiring import plot_wiring

    if hasattr(learner, "network") and not rule:
        limit = options.without_none(top=top or None)
        return plot_network(learner.network(), learner.schema_, **limit)
    if (rule := rule or 1) > (count := len(learner.rules(text=False))):
        raise ValueError(f"there is no rule {rule}: the model has {count:,}")
    return plot_wiring(learner.wiring(rule - 1))  # People count from 1.

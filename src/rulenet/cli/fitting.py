"""The command that fits a table."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import (
    print_facts,
    print_text,
    progress_bar,
    records,
)
from rulenet.cli.saving import saving
from rulenet.cli.using import rules_of

RULENET = "rulenet"
MOST_LINES = 200


@options.reads_table
def fit(
    file: options.TableFile,
    target: Annotated[
        str | None,
        option("--target", "COLUMN", "What to predict; by default the last."),
    ] = None,
    ignore: Annotated[
        list[str] | None, option("--ignore", "COLUMN", "Leave out. Repeatable.")
    ] = None,
    use: Annotated[
        list[str] | None,
        option("--use", "COLUMN", "Keep what looks like an identifier. Repeatable."),
    ] = None,
    task: Annotated[
        Literal["classify", "regress"] | None,
        option("--task", "TASK", "classify or regress; by default as the target is."),
    ] = None,
    lags: Annotated[
        int | None, option("--lags", "N", "Predict the target from its last N values.")
    ] = None,
    time: Annotated[
        str | None,
        option("--time", "COLUMN", "Orders a series; by default the first with dates."),
    ] = None,
    series: Annotated[
        list[str] | None,
        option("--series", "COLUMN", "Says which series a row is of. Repeatable."),
    ] = None,
    driver: Annotated[
        list[str] | None,
        option("--driver", "COLUMN", "Is known ahead of a series. Repeatable."),
    ] = None,
    report: Annotated[
        Path | None, option("--report", "FILE", "Write an HTML page about the model.")
    ] = None,
    learner: Annotated[
        str | None,
        option("--learner", "NAME", "rulenet, or a classifier system such as xcs."),
    ] = None,
    trials: Annotated[
        int | None, option("--trials", "N", "Of a classifier system: by default xcs.")
    ] = None,
    bins: Annotated[
        int | None, option("--bins", "N", "The most ranges it cuts numbers into.")
    ] = None,
    keep_rows: Annotated[
        bool, option("--keep-rows", None, "Save its encoded rows, to go on learning.")
    ] = False,
    seed: options.Seed = None,
    settings: options.Settings = None,
    save: options.Save = None,
    as_json: options.AsJson = False,
    **reading: Any,
) -> None:
    """Learn rules from a table, and test them on unseen rows."""
    options.check_output(save, file)
    options.check_report(report, file, save)
    system = options.without_none(trials=trials, bins=bins, keep_rows=keep_rows or None)
    learner = learner or ("xcs" if system else RULENET)
    _check_choices(learner, bool(system), task, lags, time, bool(use))
    if lags is None and (series or driver):
        raise ValueError(
            "--series and --driver are for a forecast, so they need --lags N"
        )
    parameters = options.parameters(settings, seed)

    from rulenet.workflows.examples import TrainingFile

    table = TrainingFile.read(file, target, ignore or (), lags is not None, **reading)
    if lags is None:
        from rulenet.workflows.fitting import fit_and_test, new_estimator

        examples = table.examples(task, use or (), only_classes=learner != RULENET)
        model = new_estimator(learner, examples.task, parameters, **system)
        run = partial(fit_and_test, model, examples, parameters.get("random_state"))
    else:
        from rulenet.estimators.series.forecaster import RuleNetForecaster
        from rulenet.workflows import series_fitting
        from rulenet.workflows.series_roles import Choices

        model = RuleNetForecaster(lags=lags).set_params(**parameters)
        choices = Choices(time, series or (), driver or ())
        run = partial(series_fitting.fit_and_test, model, table, choices)
    with saving(model, save) as on_fitted, progress_bar("Fitting") as progress:
        findings = run(progress, on_fitted, staged=bool(report))
    findings = findings._replace(facts={"learner": learner} | findings.facts)
    if report:
        from rulenet.workflows.report import write_report

        write_report(report, file.name, model, findings)
    if as_json:
        print_facts(findings.facts | {"rule_table": records(rules_of(model))}, as_json)
    else:
        print_facts(findings.facts, as_json)
        print_text(f"\n{_overview(model)}")


def _overview(model: Any) -> str:
    """Give the rules, without their weights if those would bury the scores."""
    if (text := str(model)).count("\n") <= MOST_LINES or not hasattr(model, "classes_"):
        return text
    rules = model.rules()[1:]
    pairs = enumerate(
        zip(rules["condition"], rules["outcome"].tolist(), strict=True), 1
    )
    lines = [f"{number:4}  {test} -> {label!r}" for number, (test, label) in pairs]
    return "\n".join([*lines, "`rulenet show` gives each rule's weights."])


def _check_choices(
    learner: str,
    has_system_options: bool,
    task: str | None,
    lags: int | None,
    time: str | None,
    has_use: bool,
) -> None:
    """Refuse options of `fit` that contradict each other."""
    if learner == RULENET and has_system_options:
        raise ValueError(
            "--keep-rows, --trials and --bins are for a classifier system, such as xcs"
        )
    if learner != RULENET and (task == "regress" or lags is not None):
        raise ValueError(f"{learner} only classifies: rulenet predicts numbers too")
    if lags is None and time is not None:
        raise ValueError("--time orders a series, so it needs --lags N")
    if lags is not None and (task == "classify" or has_use):
        raise ValueError(
            "--lags predicts a number from its own past: "
            "it goes with neither --task classify nor --use, but see --driver"
        )

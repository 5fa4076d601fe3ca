"""The command that fits a table."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import print_facts, print_text, progress_bar, records
from rulenet.cli.saving import saving
lazy from rulenet.estimators.series.forecaster import RuleNetForecaster
lazy from rulenet.tables.names import tidy_name
lazy from rulenet.workflows import series_fitting
lazy from rulenet.workflows.cut_offs import cut_off_parameters
lazy from rulenet.workflows.examples import TrainingFile, Wishes
lazy from rulenet.workflows.fitting import WrittenRules, fit_and_test, new_estimator
lazy from rulenet.workflows.report import write_report
lazy from rulenet.workflows.series_roles import Choices

RULENET = "rulenet"
MOST_LINES = 200
DIRECTIONS = {"up": 1, "down": -1}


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
        option("--use", "COLUMN", "Take a doubtful column as it is. Repeatable."),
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
        option("--time", "COLUMN", "Test on the latest rows, or order a series."),
    ] = None,
    group: Annotated[
        str | None,
        option("--group", "COLUMN", "Whom a row is about, such as a patient; or none."),
    ] = None,
    monotone: Annotated[
        list[str] | None,
        option("--monotone", "COLUMN=up|down", "Fix a direction. Repeatable."),
    ] = None,
    order: Annotated[
        list[str] | None,
        option("--order", "COLUMN=A,B,C", "Rank its words, lowest first. Repeatable."),
    ] = None,
    cost: Annotated[
        list[str] | None,
        option(
            "--cost", "[CLASS=]N", "Of missing a row of the rarer class, against 1."
        ),
    ] = None,
    recall: Annotated[
        str | None,
        option("--recall", "[CLASS=]SHARE", "How much of the rarer class to find."),
    ] = None,
    cut_off: Annotated[
        str | None,
        option("--cut-off", "[CLASS=]P", "Predict the rarer class above this chance."),
    ] = None,
    rules: Annotated[
        Path | None,
        option("--rules", "FILE", "Take these rules, and learn only their weights."),
    ] = None,
    fix: Annotated[
        list[int] | None,
        option("--fix", "N", "Keep the weight of this one of --rules. Repeatable."),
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
    seed: Annotated[
        int | None, option("--seed", "S", "Another seed than 0.", min=0)
    ] = None,
    settings: options.Settings = None,
    save: options.Save = None,
    as_json: options.AsJson = False,
    **reading: Any,
) -> None:
    """Learn rules from a table, and test them on unseen rows."""
    options.check_output(save, file, rules)
    options.check_report(report, file, save)
    system = options.without_none(trials=trials, bins=bins, keep_rows=keep_rows or None)
    learner = learner or ("xcs" if system else RULENET)
    choosing = {"--cost": cost, "--recall": recall, "--cut-off": cut_off}
    shaping = {"--monotone": monotone, "--order": order, "--rules": rules, **choosing}
    if learner == RULENET:
        flags = {"--trials": trials, "--bins": bins, "--keep-rows": keep_rows or None}
        _refuse(flags, "is for a classifier system, such as xcs")
    else:
        numbers = {"--task regress": task == "regress" or None, "--lags": lags}
        _refuse(numbers, f"is not for {learner}, which only classifies")
        _refuse(shaping, f"is for rulenet, and not for {learner}")
    if lags is None:
        _refuse(
            {"--series": series, "--driver": driver}, "is for a forecast: give --lags"
        )
    else:
        others = {"--task classify": task == "classify" or None, "--use": use}
        cause = "does not go with --lags, which predicts a number from its own past"
        _refuse(
            others | {"--group": group} | shaping, f"{cause}; see --driver, --series"
        )
    if not rules:
        _refuse({"--fix": fix}, "names one of the rules in --rules FILE")
    parameters = {"random_state": 0} | options.parameters(settings, seed)

    directions = {
        tidy_name(n): _direction(w) for n, w in _pairs("--monotone", monotone)
    }
    table = TrainingFile.read(file, target, ignore or (), lags is not None, **reading)
    if lags is None:
        orders = {
            tidy_name(name): list(map(tidy_name, words.split(",")))
            for name, words in _pairs("--order", order)
        }
        wishes = Wishes(task, use or (), group, time, orders)
        examples = table.examples(wishes, is_system=learner != RULENET)
        parameters |= cut_off_parameters(examples, cost or (), recall, cut_off)
        if directions:
            sign = -1 if examples.is_reversed else 1
            parameters["monotone"] = {n: sign * way for n, way in directions.items()}
        model = new_estimator(learner, examples.task, parameters, **system)
        edits = WrittenRules(_text_of(rules), fix or ()) if rules else None
        run = partial(fit_and_test, model, examples, parameters["random_state"], edits)
    else:
        model = RuleNetForecaster(lags=lags).set_params(**parameters)
        choices = Choices(time, series or (), driver or ())
        run = partial(series_fitting.fit_and_test, model, table, choices)
    with saving(model, save) as on_fitted, progress_bar("Fitting") as progress:
        findings = run(progress, on_fitted, staged=bool(report))
    findings = findings._replace(facts={"learner": learner} | findings.facts)
    if report:
        write_report(report, file.name, model, findings)
    if as_json:
        print_facts(
            findings.facts | {"rule_table": records(model.flat_rules())}, as_json
        )
    else:
        print_facts(findings.facts, as_json)
        print_text(f"\n{_overview(model)}")


def _overview(model: Any) -> str:
    """Give the rules, without their weights if those would bury the scores."""
    if (text := str(model)).count("\n") <= MOST_LINES:
        return text
    if "weights" not in (rules := model.rules()[1:]):  # So it has few classes, if any.
        return text
    pairs = enumerate(
        zip(rules["condition"], rules["outcome"].tolist(), strict=True), 1
    )
    lines = [f"{number:4}  {test} -> {label!r}" for number, (test, label) in pairs]
    return "\n".join([*lines, "`rulenet show` gives each rule's weights."])


def _refuse(values: dict[str, Any], cause: str) -> None:
    """Refuse the first of these options that was given."""
    for flag in options.without_none(**values):
        raise ValueError(f"{flag} {cause}")


def _pairs(flag: str, settings: list[str] | None) -> Iterator[tuple[str, str]]:
    for setting in settings or ():
        name, _, value = setting.rpartition("=")
        if not (name and value):
            raise ValueError(f"{flag} takes COLUMN=VALUE, not {setting!r}")
        yield name, value.strip()


def _direction(word: str) -> int:
    if word.lower() not in DIRECTIONS:
        raise ValueError(f"--monotone takes COLUMN=up or COLUMN=down, not {word!r}")
    return DIRECTIONS[word.lower()]


def _text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise ValueError(f"{path} should be UTF-8 text, as `show` prints") from None

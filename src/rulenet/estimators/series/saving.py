"""A forecaster in a model file. All that is read is checked."""

from dataclasses import asdict, replace
from typing import Annotated, Any

import numpy as np

from rulenet.checks import Within, checked
from rulenet.estimators.series import zones
from rulenet.estimators.series.clock import Clock, MonthDay
from rulenet.estimators.series.model import LEVELS, Learned, Spread, WeightedRule
from rulenet.estimators.series.panel import Panel
from rulenet.estimators.series.past import MAX_LAGS, Layout, Timeline
from rulenet.estimators.series.rows import Key, Roles
from rulenet.ruleset import saving
from rulenet.ruleset.conditions import Among, Floats
from rulenet.ruleset.decisions import Amounts
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.text import comparisons
from rulenet.ruleset.variables import Linear
from rulenet.storage.file import Contents
from rulenet.tables.source import Source

LAST_TICK = {"date": 2**62, "month": 10**6}


def to_contents(panel: Panel, source: Source) -> Contents:
    roles, models = panel.roles, list(panel.models.values())
    header = {
        "rule_set": saving.to_json(_discreet(panel)),
        "lags": panel.layout.lags,
        "seasons": panel.layout.seasons,
        "time": roles.time,
        "drivers": [variable.name for variable in roles.drivers],
        "keys": [variable.name for variable in roles.keys],
        "clock": asdict(panel.clock),
        "predicts_gaps": models[0].predicts_gaps,
        "spreads": [m.spread and [part.tolist() for part in m.spread] for m in models],
        "source": asdict(source),
    }
    arrays = {
        "coverage": [rule.coverage for each in models for rule in each.rules],
        "mean": [rule.mean for each in models for rule in each.rules],
        "ticks": [each.tail.ticks for each in models],
        "tail": [each.tail.values for each in models],
        "drivers": [each.tail.drivers for each in models],
    }
    return Contents(header, {n: np.array(a, np.float64) for n, a in arrays.items()})


def from_contents(contents: Contents) -> Panel:
    header, arrays = contents
    rule_set, clock = saving.from_json(header["rule_set"]), _clock(header["clock"])
    variables = {variable.name: variable for variable in rule_set.variables}
    drivers, keys = (
        tuple(variables[name] for name in header[part]) for part in ("drivers", "keys")
    )
    time = checked("time", header["time"], str | None)
    lags = checked("lags", header["lags"], Annotated[int, Within(1, MAX_LAGS)])
    layout = Layout(lags, tuple(header["seasons"]), drivers)
    if not isinstance(rule_set.decision, Amounts) or rule_set.decision.shape:
        raise ValueError("it should predict one number")
    series = _series(rule_set, layout, len(keys), arrays)
    ticks, tails = (_array(arrays, n, len(series), lags) for n in ("ticks", "tail"))
    if clock.unit != "number" and np.abs(ticks).max() > LAST_TICK[clock.unit]:
        raise ValueError("its ticks are not dates")
    if arrays["drivers"].shape != (len(series), lags, len(drivers)):
        raise ValueError("drivers should hold a number for each lag")
    models, places = {}, np.arange(lags)
    for number, (key, (terms, rules)) in enumerate(series.items()):
        last = arrays["drivers"][number].astype(float)
        models[key] = Learned(
            layout,
            tuple(terms.items()),
            tuple(rules),
            rule_set.decision,
            Timeline(clock, ticks[number], tails[number], last, places, tails[number]),
            _spread(header["spreads"][number]),
            checked("predicts_gaps", header["predicts_gaps"], bool),
        )
    panel = Panel(Roles(rule_set.target, time, drivers, keys), clock, layout, models)
    for key in models:
        panel.roles.title(key)  # Fails if it names no category.
    line = models[key].tail.extended(lags + 1)
    if not set(layout.seasons) <= set(line.calendar) or (
        clock.unit != "number" and not time
    ):
        raise ValueError("its parts do not belong together")
    return panel


def _discreet(panel: Panel) -> RuleSet:
    """Blank out the drivers' categories that no rule names, which are private."""
    rule_set, columns = panel.rule_set, panel.layout.driver_columns
    named = {
        (columns[test.column][0], value)
        for rule in rule_set.rules
        for test in comparisons(rule)
        if test.column in columns and isinstance(test, Among)
        for value in test.values
    }
    variables = list(rule_set.variables)
    for column, (driver, _) in columns.items():
        if labels := variables[column].categories:
            kept = (
                label if (driver, place) in named else f"(unused {place})"
                for place, label in enumerate(labels)
            )
            variables[column] = replace(variables[column], categories=tuple(kept))
    return replace(rule_set, variables=tuple(variables))


def _series(
    rule_set: RuleSet, layout: Layout, keys: int, arrays: dict[str, Any]
) -> dict[Key, tuple[dict[int, float], list[WeightedRule]]]:
    """Share the rules out among the series: give each its slopes and its rules."""
    places = {variable.name: place for place, variable in enumerate(layout.variables)}
    names = [variable.name for variable in rule_set.variables]
    facts = (
        _array(arrays, n, len(rule_set.rules)).tolist() for n in ("coverage", "mean")
    )
    series: dict[Key, tuple[dict[int, float], list[WeightedRule]]] = {}
    for rule, coverage, mean in zip(rule_set.rules, *facts, strict=True):
        tests: list[Any] = comparisons(rule)
        key = tuple(int(test.values[0]) for test in tests[:keys])
        own = tuple(t._replace(column=places[names[t.column]]) for t in tests[keys:])
        if isinstance(weight := rule.outputs[0], Linear):
            slopes = {places[names[column]]: slope for column, slope in weight.terms}
            series[key] = dict.fromkeys(layout.lag_columns, 0.0) | slopes, []
            weight = weight.constant
        series[key][1].append(WeightedRule(own, weight, coverage, mean))
    if not series:
        raise ValueError("it has no rules")
    return series


def _clock(saved: dict[str, Any]) -> Clock:
    days = tuple(MonthDay(*fields) for fields in saved["days"])
    if zone := saved["zone"]:
        doubt = checked("a zone's doubt", zone[1], str | None)
        zone = zones.named(zone[0])._replace(doubtful_from=doubt)
    frozen: dict[str, Any] = {"week": tuple(saved["week"]), "days": days, "zone": zone}
    return Clock(**saved | frozen)


def _spread(saved: Any) -> Spread | None:
    if saved is None:
        return None
    parts = dict(zip(Spread._fields, map(np.array, saved), strict=True))
    sizes = 3, max(len(parts["growth"]), 1), len(LEVELS)
    return Spread(
        *(_array(parts, n, size) for n, size in zip(parts, sizes, strict=True))
    )


def _array(arrays: dict[str, Any], name: str, *shape: int) -> Floats:
    array = arrays[name]
    if (
        array.shape != shape
        or array.dtype != np.float64
        or not np.isfinite(array).all()
    ):
        raise ValueError(f"{name} should hold finite numbers, in the shape {shape}")
    return array

"""Shorter, rounded versions of a policy. Only play can tell which is as good."""

import numpy as np

from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import DecisionList, Floats
from rulenet.estimators.policy.regions import Habitat, Region

# A term goes if it moves its output by less than this share of the usual size.
TOLERANCES = 0.02, 0.08, 0.2, 0.45
THRESHOLD_PRECISION = 0.05  # In spreads of the input.
MAX_GAIN = 10  # A formula's usual size, in half ranges of its action.


def simplifications(policy: DecisionList, habitat: Habitat) -> list[DecisionList]:
    """List distinct versions with fewer terms, and some with a rule or a test less."""
    policy = _without_idle_parts(policy, habitat.states)
    regions = habitat.regions(policy)
    versions = [_rounded(policy, habitat, regions, each) for each in TOLERANCES]
    scores = policy.scores(habitat.states)

    def change(other: DecisionList) -> float:
        return float(np.abs(other.scores(habitat.states) - scores).mean())

    for shorter in sorted(_shortenings(policy), key=change)[:2]:
        shorter = _without_idle_parts(shorter, habitat.states)
        versions.append(rounded(shorter, habitat))
    return distinct(versions)


def distinct(policies: list[DecisionList]) -> list[DecisionList]:
    return [p for i, p in enumerate(policies) if not any(map(p.equals, policies[:i]))]


def rounded(policy: DecisionList, habitat: Habitat) -> DecisionList:
    """Drop small terms, and keep only the digits that matter."""
    return _rounded(policy, habitat, habitat.regions(policy), TOLERANCES[0])


def _rounded(
    policy: DecisionList, habitat: Habitat, regions: list[Region], tolerance: float
) -> DecisionList:
    result, interface = policy.copy(), habitat.interface
    for bounds in result.low, result.high:
        near = _round(bounds, THRESHOLD_PRECISION * habitat.scale)
        bounds[:] = np.where(interface.is_whole, np.floor(bounds), near)
    for weights, region in zip(result.weights, regions, strict=True):
        if interface.is_discrete:
            region = _standardise(weights, region, interface.has_masks)
        else:
            region = _tame(weights, region, interface)
        _round_formulas(weights, region, tolerance)
        is_fixed = ~weights[:, 1:].any(axis=1)  # It should then say what it does.
        weights[is_fixed, 0] = weights[:, 0].clip(*interface.limits.T)[is_fixed]
    return result


def _round_formulas(weights: Floats, region: Region, tolerance: float) -> None:
    constants, slopes, slack = weights[:, 0], weights[:, 1:], tolerance * region.gain
    limits = slack[:, None] / region.spread
    kept = _round(slopes, limits) * (np.abs(slopes) >= limits) + 0.0
    constants += (slopes - kept) @ region.centre  # The mean output stays.
    constants[:] = _round(constants, slack / 2) * (np.abs(constants) >= slack / 2) + 0.0
    slopes[:] = kept


def _tame(weights: Floats, region: Region, interface: Interface) -> Region:
    """Scale down formulas that are nearly always clipped. They would grow for ever."""
    excess = np.maximum(region.gain / interface.reach / MAX_GAIN, 1)
    weights[:, 0] += interface.middle * (excess - 1)
    weights /= excess[:, None]
    return region._replace(gain=region.gain / excess)


def _standardise(weights: Floats, region: Region, has_masks: bool) -> Region:
    """Shift and scale scores so that many weights are 0, and the chief one is ±1.

    That changes no choice, but an action that is never chosen may lose its formula.
    """
    chosen = np.unique((weights[:, 0] + region.states @ weights[:, 1:].T).argmax(1))
    if has_masks and weights[:, 1:].any():  # The second best may be needed too.
        chosen = np.arange(len(weights))
    if len(chosen) == 1:
        weights[:] = 0
        weights[chosen, 0] = 1
        return region._replace(gain=np.ones(len(weights)))
    if len(chosen) == 2:
        difference = weights[chosen[1]] - weights[chosen[0]]
        weights[:], weights[chosen[1]] = 0, difference
        weights[: chosen[0], 0] = -region.gain[0]  # An earlier action would win ties.
    else:
        weights -= np.sort(weights, axis=0)[(len(weights) - 1) // 2]
    effects = np.abs(weights[:, 1:]) * region.spread
    unit = abs(weights[:, 1:].flat[effects.argmax()]) or 1.0
    weights /= unit
    return region._replace(gain=region.gain / unit)


def _round(values: Floats, precision: Floats) -> Floats:
    """Round to the largest power of ten that is within `precision`."""
    places = -np.floor(np.log10(precision))
    up, down = 10.0 ** places.clip(0, 300), 10.0 ** (-places).clip(0, 300)
    return np.round(values * up / down) * down / up + 0.0


def _shortenings(policy: DecisionList) -> list[DecisionList]:
    """List the policy without each rule, and without each test that is not alone."""
    rules = np.arange(policy.rules)
    shorter = [policy.only(np.delete(rules, rule)) for rule in rules if len(rules) > 1]
    is_test = np.isfinite([policy.low, policy.high])
    for side, rule, column in np.argwhere(is_test):
        if is_test[:, rule].sum() > 1:
            shorter.append(policy.copy())
            shorter[-1][side][rule, column] = np.inf if side else -np.inf
    return shorter


def _without_idle_parts(policy: DecisionList, states: Floats) -> DecisionList:
    """Drop the rules that decide in none of the states, and tests that change none."""
    policy = policy.only(np.unique(policy.deciders(states)))
    deciders = policy.deciders(states)
    for bounds, no_test in (policy.low, -np.inf), (policy.high, np.inf):
        for rule, column in np.argwhere(np.isfinite(bounds)):
            threshold, bounds[rule, column] = bounds[rule, column], no_test
            if (policy.deciders(states) != deciders).any():
                bounds[rule, column] = threshold
    return policy

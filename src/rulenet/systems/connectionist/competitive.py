"""The output layer with no classifiers under it, as Vasilyev's conclusion proposes."""

from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import Genomes
from rulenet.conditions.ternary import Ternary
from rulenet.core.loop import Floats, Step
from rulenet.core.population import Population
from rulenet.core.prediction_array import PredictionArray
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import State
from rulenet.schema.features import Bits
from rulenet.schema.schema import ANY, Schema
from rulenet.systems.connectionist.control import (
    Controlled,
    LayerControl,
    controlled_recipe,
    votes,
)
from rulenet.systems.connectionist.output import Penalty, complete_weights
from rulenet.systems.connectionist.view import Network
from rulenet.systems.presets import COMPETITIVE_PRESETS
from rulenet.tasks.base import Indices


@compiled
class CompetitiveAgent(NamedTuple):
    population: Population
    controller: LayerControl
    prediction_array: PredictionArray
    rng: Rng
    slots: Indices  # All of them, since every input takes part in every step.
    terminals: Genomes

    def enlist(self, slot: int) -> None:
        self.population.enlist(slot)

    def populate(self) -> None:
        population, child = self.population, self.population.nursery(0)
        for terminal in self.terminals:
            for word in range(len(terminal)):
                population.rules.genomes[child, word] = terminal[word]
            self.controller.layer.randomize(population.add(child, 0), self.rng)

    def sense(self, inputs: Bits, row: int) -> None:
        population, signals = self.population, self.controller.layer.signals
        for slot in self.slots:
            signals[slot] = -1.0
        for slot in population.match_set[: population.match(inputs, row)]:
            signals[slot] = 1.0

    def consult(self, inputs: Bits, row: int) -> None:
        self.sense(inputs, row)
        self.controller.respond(self.slots, self.prediction_array)

    def choose(self, inputs: Bits, row: int, explores: bool) -> int:
        self.consult(inputs, row)
        return self.controller.pick(self.prediction_array, explores, self.rng)

    def reinforce(self, inputs: Bits, step: Step) -> float:
        self.consult(inputs, step.after)
        payoff = self.controller.payoff(step, self.prediction_array)
        if step.explores:
            self.sense(inputs, step.row)
            self.controller.learn(self.slots, step, payoff)
        return payoff

    def census(self, figures: Floats) -> None:
        figures[0] = self.controller.layer.rate()


class CompetitiveNetwork(Controlled):
    """One layer from bipolar bits to actions: see `Controlled` and `OutputParameters`.

    Its rules are fixed: one that tests each bit for 1, and a bias that tests nothing.
    A rule's weights are added where it matches, and subtracted where it does not.
    `population_size` only has to be large enough for them.
    """

    failure_signal: Penalty = -1.0  # Or the commonest action would win everywhere.

    presets = COMPETITIVE_PRESETS

    def network(self) -> Network:
        """Give the weights. Hidden neurons pass bits on as h, so x is 2h − 1."""
        network = super().network()
        weights, is_bias = network.output_weights, ~network.hidden_weights.any(axis=0)
        shift = np.outer(is_bias, weights.sum(axis=0))
        return network._replace(output_weights=2 * weights - shift)

    def cut(self, task: Any = None) -> Self:
        """Give a whole copy: every rule acts, even where it does not match."""
        _ = self.engine_  # A model without rules is refused.
        return deepcopy(self)

    def make_recipe(self, schema: Schema) -> Recipe:
        size = schema.width + 1
        settings = self.resolve(population_size=size)
        if settings.population_size < size:
            raise ValueError(f"population_size must be at least {size:,} for this task")
        recipe = controlled_recipe(settings, Ternary(schema, 0.0, 0.0), _agent)
        return replace(
            recipe, votes=partial(votes, "bipolar"), complete=partial(_complete, schema)
        )


def _terminals(schema: Schema) -> Genomes:
    """Give the rules that stand for the inputs: one for each bit, then the bias."""
    patterns = ANY - np.eye(schema.width + 1, schema.width, dtype=np.uint8)
    return Ternary(schema, 0.0, 0.0).pack(patterns, 0)


def _agent(
    settings: Settings, population: Population, state: State
) -> CompetitiveAgent:
    terminals = _terminals(state.schema)
    return CompetitiveAgent(
        population,
        LayerControl.around(settings, state),
        PredictionArray.empty(len(state.schema.actions)),
        Rng(state.arrays["rng"]),
        np.arange(len(terminals)),
        terminals,
    )


def _complete(schema: Schema, book: Rulebook) -> None:
    given, fixed = (
        sorted(genomes[:, 1:].tolist())
        for genomes in (book.genomes, _terminals(schema))
    )
    if given != fixed:
        raise ValueError(
            "a CompetitiveNetwork's conditions are fixed: one of # alone, and one "
            "for each input bit, with 1 there and # elsewhere"
        )
    complete_weights(book)

"""Bold changes to a policy: a new rule, a new term, or a fresh start."""

from dataclasses import dataclass

import numpy as np

from rulenet.estimators.policy.lists import DecisionList, Floats
from rulenet.estimators.policy.regions import Habitat, Region

FRESH, SHORTER = 0.1, 0.3  # Shares of mutants that lose all rules, or one.
NEW_RULE = 0.7  # The share of changes that add a rule. The rest alter a formula.
GENTLER = 0.3  # The share of altered formulas that shrink. Clipping hides small steps.
CONSTANT = 0.3  # The share of new rules that have a fixed action.


@dataclass(frozen=True)
class Mutator:
    habitat: Habitat
    max_rules: int
    generator: np.random.Generator

    def fresh(self, count: int) -> list[DecisionList]:
        """Make policies of one random rule."""
        habitat = self.habitat
        everywhere = habitat.region(habitat.states, habitat.interface.reach)
        return [
            DecisionList.of_formulas(self._formulas(everywhere)) for _ in range(count)
        ]

    def mutants(self, policy: DecisionList, count: int) -> list[DecisionList]:
        """Most change the policy. Some first lose one of its rules, or all of them."""
        mutants = self.fresh(round(FRESH * count))
        if policy.rules > 1:
            lost = self.generator.integers(policy.rules)
            shorter = policy.only(np.delete(np.arange(policy.rules), lost))
            mutants += self._changes(shorter, round(SHORTER * count))
        return mutants + self._changes(policy, count - len(mutants))

    def _changes(self, policy: DecisionList, count: int) -> list[DecisionList]:
        """Change each rule as often as it decides."""
        regions, mutants = self.habitat.regions(policy), []
        for rule in self.generator.choice(policy.deciders(self.habitat.states), count):
            mutant = None
            if self.generator.random() < NEW_RULE and policy.rules < self.max_rules:
                mutant = self._with_new_rule(policy, rule, regions[rule])
            mutants.append(mutant or self._with_new_terms(policy, rule, regions[rule]))
        return mutants

    def _with_new_rule(
        self, policy: DecisionList, rule: int, region: Region
    ) -> DecisionList | None:
        """Give part of a rule's region to a new rule, if the drawn test divides it."""
        random = self.generator.random
        column = int(random() * len(region.centre))
        values = region.states[:, column]
        # By turns a threshold is likeliest where states are dense, and anywhere.
        threshold = values[int(random() * len(values))]
        if random() < 0.5:
            least = values.min()
            threshold = least + (0.05 + 0.9 * random()) * (values.max() - least)
        is_above = random() < 0.5
        states = region.states.compress((values > threshold) == is_above, axis=0)
        if len(states) in (0, len(values)):
            return None
        mutant = policy.split(rule, column, threshold, is_above)
        part = region._replace(centre=states.mean(axis=0))
        if random() < CONSTANT:
            mutant.weights[rule] = self._fixed_action()
        elif random() < 0.6:
            mutant.weights[rule] = self._formulas(part)
        else:
            mutant.weights[rule] += 0.5 * region.gain[:, None] * self._direction(part)
        return mutant

    def _with_new_terms(
        self, policy: DecisionList, rule: int, region: Region
    ) -> DecisionList:
        generator, mutant = self.generator, policy.copy()
        interface, draw = self.habitat.interface, generator.random()
        if draw < GENTLER and not interface.is_discrete:
            share = 10 ** generator.uniform(-1.3, 0)
            mutant.weights[rule] *= share
            mutant.weights[rule, :, 0] += (1 - share) * interface.middle
        elif draw < 0.6:
            size = 10 ** generator.uniform(-0.7, 0.2) * region.gain[:, None]
            mutant.weights[rule] += size * self._direction(region)
        else:
            output, column = generator.integers((len(region.gain), len(region.spread)))
            size = 1.5 * region.gain[output] / region.spread[column]
            mutant.weights[rule, output, 1 + column] += size * generator.normal()
        return mutant

    def _fixed_action(self) -> Floats:
        interface, generator = self.habitat.interface, self.generator
        weights = np.zeros((interface.outputs, 1 + interface.width))
        if interface.is_discrete:
            weights[generator.integers(interface.outputs), 0] = 1
        else:
            sides = generator.choice([-1, 0, 0, 1], interface.outputs)
            weights[:, 0] = interface.middle + sides * interface.reach
        return weights

    def _formulas(self, region: Region) -> Floats:
        """Draw formulas that range from gentle to nearly always at a limit."""
        interface = self.habitat.interface
        size = np.exp(self.generator.uniform(-1, 1.5)) * interface.reach[:, None]
        weights = size * self._direction(region)
        weights[:, 0] += interface.middle
        return weights

    def _direction(self, region: Region) -> Floats:
        """Draw weights on a few inputs, which move the outputs by about 1."""
        interface, generator = self.habitat.interface, self.generator
        terms = (1, 1, 2, 2, 3, interface.width)[int(6 * generator.random())]
        weights = generator.normal(size=(interface.outputs, 1 + interface.width))
        slopes = weights[:, 1:]
        slopes *= generator.permutation(interface.width) < terms
        if interface.is_discrete and interface.outputs > 1:
            slopes -= slopes.mean(axis=0)
        slopes /= np.sqrt((slopes**2).sum() / len(slopes))
        slopes[:] = self.habitat.slopes(slopes, region)
        if generator.random() < 0.6:  # An input's 0 often means "at rest".
            weights[:, 0] = 0
        else:
            weights[:, 0] = weights[:, 0] / 2 - slopes @ region.centre
        return weights

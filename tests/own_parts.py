"""One of each operator that a user can write, for the tests of extending."""

import math

import rulenet as rn


class Fittest(rn.Selection):
    def select(self, rules, niche, rng):
        best = niche[rng.below(len(niche))]
        other = niche[rng.below(len(niche))]
        return other if rules.fitness[other] > rules.fitness[best] else best


class Crowded(rn.Deletion):
    power: float = 1

    def vote(self, rule):
        return rule.numerosity * rule.niche_size**self.power


class Widen(rn.Mutation):
    def mutate(self, condition, observation, rate, rng):
        for position in range(len(condition)):
            if rng.uniform() < rate:
                condition[position] = 2


class Common(rn.Crossover):
    def cross(self, first, second, rng):
        for position in range(len(first)):
            if first[position] != second[position]:
                first[position] = 2


class Boltzmann(rn.Exploration):
    temperature: float = 500

    def choose(self, values, time, rng):
        best, highest = 0, -math.inf
        for position, value in enumerate(values):
            score = value / self.temperature - math.log(-math.log(rng.uniform()))
            if score > highest:
                best, highest = position, score
        return best


class Mean(rn.Update):
    def update(self, rule, payoff, rate):
        prediction = rule.prediction + (payoff - rule.prediction) / rule.experience
        return prediction, rule.error + rate * (abs(payoff - prediction) - rule.error)


OPERATORS = {
    "selection": Fittest(),
    "deletion": Crowded(power=2),
    "mutation": Widen(),
    "crossover": Common(),
    "exploration": Boltzmann(),
    "update": Mean(),
}


class SmallYCS(rn.CustomLearner):
    statistics = {"prediction": 10, "error": 10, "niche_size": 10}  # noqa: RUF012
    learning_rate: float = 0.2

    def update(self, rules, action_set, payoff):
        rate = self.learning_rate
        for rule in action_set:
            miss = payoff - rules.prediction[rule]
            rules.error[rule] += rate * (abs(miss) - rules.error[rule])
            rules.niche_size[rule] += rate * (len(action_set) - rules.niche_size[rule])
            rules.prediction[rule] += rate * miss

    def vote(self, rules, rule):
        return rules.prediction[rule], 1.0

    def fitness(self, rules, rule):
        return 1 / (rules.error[rule] ** 10 + 1)

    def deletion_vote(self, rules, rule):
        return rules.niche_size[rule]

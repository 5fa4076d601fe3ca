"""Time Bull's RBN-LCS beside a compiled matcher that runs networks as the paper says.

    python benchmarks/matching.py [--tiny] [book | calls | growth]...

`book` has both match the same populations at the paper's settings, on one thread, and
compares their answers. A match is one input against the whole population. The paper has
two in a trial, and times are for each of those. `learn` tests on the input that it
learns next, so it matches once; "Apart" is with an input for each. `calls` times `act`,
and `growth` tenfold sizes.
"""

import sys
from dataclasses import replace
from time import process_time

import numpy as np
from numba import njit

import rulenet as rn
from rulenet.experiments.papers.bull import LARGE, SMALL

SHRINK = 100 if "--tiny" in sys.argv else 1  # Divides the trials and the rules.
ROWS, BOOK_ROWS, SINGLES, STAGES = 8192, 16, 200, 10


@njit
def by_the_book(ks, tables, sources, inputs, cycles, held_cycles, needed):
    """Give the action of each rule on each input, or -1."""
    nodes = inputs.shape[1]
    actions = np.full((len(inputs), len(ks)), -1)
    state, new = np.empty(nodes, np.uint8), np.empty(nodes, np.uint8)
    ones = np.empty(nodes, np.int64)
    for row in range(len(inputs)):
        for rule in range(len(ks)):
            state[:], ones[:] = inputs[row], 0
            for cycle in range(cycles):
                for node in range(nodes):
                    entry = np.uint64(inputs[row, node])
                    for link in range(ks[rule] - 1):
                        entry |= state[sources[rule, node, link]] << (link + 1)
                    new[node] = tables[rule, node, entry]
                state, new = new, state
                if cycle >= cycles - held_cycles:
                    ones += state
            if (ones == 0).sum() >= needed:
                actions[row, rule] = 0
            elif (ones == held_cycles).sum() >= needed:
                actions[row, rule] = 1
    return actions


def time_book(model, inputs):
    """Give the seconds for one match of all the copies, having checked the answers."""
    rules, nodes = model.rules(text=False), inputs.shape[1]
    tables = np.zeros((len(rules), nodes, 32), np.uint8)
    sources = np.zeros((len(rules), nodes, 4), np.uint8)
    for rule, condition in enumerate(rules.condition):
        for node, text in enumerate(condition.split()):
            table, *links = text.replace(":", ",").split(",")
            tables[rule, node, : len(table)] = list(map(int, table))
            sources[rule, node, : len(links)] = list(map(int, links))
    copies = np.repeat(np.arange(len(rules)), rules.numerosity)
    networks = rules.k.to_numpy(int)[copies], tables[copies], sources[copies]
    settings = model.cycles, model.agreement_cycles, np.ceil(model.agreement * nodes)
    by_the_book(*networks, inputs[:1], *settings)
    seconds, actions = timed(by_the_book, *networks, inputs, *settings)
    if not np.array_equal(actions, model.match(inputs)[:, copies]):
        raise SystemExit("the two matchers disagree")
    return seconds / len(inputs)


def timed(function, *arguments):
    began = process_time()
    result = function(*arguments)
    return process_time() - began, result


def fastest(function, *arguments):
    return min(timed(function, *arguments)[0] for _ in range(3))


class TestedApart(rn.RBNLCS):
    def make_recipe(self, schema):
        return replace(super().make_recipe(schema), tests_first=False)


def paper(population_size, kind=rn.RBNLCS):
    size = population_size // SHRINK
    return kind.preset("bull-2008", population_size=size, random_state=0)


def random_rows(bits):
    return np.random.default_rng(0).integers(2, size=(ROWS, bits), dtype=np.uint8)


def book():
    """Time each tenth of the paper's runs, the book on the rules at its start."""
    print("| Bits | Part of the run | By the book | `act` | `learn` | Apart |")
    print("|---" * 6 + "|")
    for problem in SMALL, LARGE:
        bits, trials, stages = problem.bits, problem.trials // STAGES // SHRINK, []
        task, inputs = rn.Multiplexer(bits), random_rows(bits)
        model = paper(problem.population_size).learn(task, 0)
        apart = paper(problem.population_size, TestedApart).learn(task, 0)
        for _ in range(STAGES):
            act = timed(model.act, inputs)[0] / ROWS
            slow = time_book(model, inputs[:BOOK_ROWS])
            runs = (timed(m.learn, task, trials)[0] for m in (model, apart))
            stages.append(
                1e6 * np.array([slow, act, *(t / (2 * trials) for t in runs)])
            )
        parts = {"first": stages[0], "last": stages[-1], "all": np.mean(stages, axis=0)}
        for part, (slow, *ours) in parts.items():
            cells = (f"{each:.1f} µs, {slow / each:,.0f} times" for each in ours)
            print(f"| {bits} | {part} | {slow:,.0f} µs | {' | '.join(cells)} |")


def one_by_one(model, rows):
    for row in rows:
        model.act(row)


def calls():
    print("| Bits | One `act` | Row of a batch |\n|---|---|---|")
    for bits in 11, 20, 37:
        model, rows = paper(1000), random_rows(bits)
        model.learn(rn.Multiplexer(bits), 20_000 // SHRINK)
        one = fastest(one_by_one, model, rows[:SINGLES]) / SINGLES
        row = fastest(model.act, rows) / ROWS
        print(f"| {bits} | {one * 1e6:,.0f} µs | {row * 1e6:.2f} µs |")


def growth():
    def seconds(population_size=1000, bits=20, trials=2000):
        return timed(paper(population_size).learn, rn.Parity(bits), trials // SHRINK)[0]

    usual = np.median([seconds() for _ in range(3)])
    print("| Ten times the | Times the time of `learn` |\n|---|---|")
    for name, size in ("population_size", 10_000), ("bits", 200), ("trials", 20_000):
        print(f"| {name} | {seconds(**{name: size}) / usual:.1f} |")


if __name__ == "__main__":
    SMALL.learner().learn(rn.Multiplexer(11), 1).act([0] * 11)  # Compile.
    parts = {part.__name__: part for part in (book, calls, growth)}
    for name in [word for word in sys.argv[1:] if word != "--tiny"] or parts:
        parts[name]()

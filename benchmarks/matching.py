"""Time RBN-LCS beside a compiled matcher that runs each network as the paper says.

    python benchmarks/matching.py

Both match the same populations at the paper's settings, on one thread, and their
answers are compared. A match is one input against the whole population.
"""

from time import process_time

import numpy as np
from numba import njit

import rulenet as rn
from rulenet.experiments.bull import LARGE, SMALL

ROWS, BOOK_ROWS = 16_384, 64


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


def main():
    warm = SMALL.learner().learn(rn.Multiplexer(11), 1)
    warm.act([0] * 11)
    print("| Bits | Population | By the book | `act` | Ratio | `learn` | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for problem in SMALL, LARGE:
        bits, trials = problem.bits, problem.trials
        task = rn.Multiplexer(bits)
        inputs = np.random.default_rng(0).integers(2, size=(ROWS, bits), dtype=np.uint8)
        model = problem.learner().set_params(random_state=0).learn(task, 0)
        for label, more in ("random", trials // 30), ("evolved", trials // 10):
            if label == "evolved":
                model.learn(task, trials - model.trials_)
            book = time_book(model, inputs[:BOOK_ROWS])
            act = timed(model.act, inputs)[0] / ROWS
            learn = timed(model.learn, task, more)[0] / (
                2 * more
            )  # Two matches a trial.
            print(
                f"| {bits} | {label} | {book * 1e6:,.0f} µs | {act * 1e6:.1f} µs "
                f"| {book / act:,.0f} | {learn * 1e6:.1f} µs | {book / learn:,.0f} |"
            )


if __name__ == "__main__":
    main()

"""CPU time of questions about random graphs. Run: python benchmarks/reasoning.py"""

from collections.abc import Callable, Iterable
from functools import partial
from statistics import median
from time import process_time

import numpy as np

import jigo as jg

RNG = np.random.default_rng(0)


def random_parents(size: int) -> dict[str, list[str]]:
    """Each node has up to three parents among the twenty before it, so paths are long and many."""
    return {
        f"v{at}": [f"v{each}" for each in RNG.permutation(range(max(at - 20, 0), at))[: RNG.integers(1, 4)]]
        for at in range(size)
    }


def questions(size: int, count: int) -> Iterable[tuple[jg.Graph, str, str, list[str]]]:
    for _ in range(count):
        parents = random_parents(size)
        a, b, *given = RNG.permutation(list(parents))[: 2 + size // 5].tolist()
        yield jg.Graph(parents), a, b, given


def report(task: str, size: int, calls: Iterable[Callable]) -> None:
    times = []
    for call in calls:
        start = process_time()
        call()
        times.append(1000 * (process_time() - start))
    print(f"| {task} | {size:,} | {median(times):,.1f} | {max(times):,.1f} |")


def main() -> None:
    warm = jg.Graph({"a": []})
    warm.check("p(a) = p(a)"), warm.svg()
    print("| Task | Nodes | Median, ms | Slowest, ms |\n|---|--:|--:|--:|")
    report("build a graph", 1000, (partial(jg.Graph, random_parents(1000)) for _ in range(10)))
    for size, count in ((1000, 30), (10_000, 5)):
        report("independence", size, (partial(g.independent, a, b, z) for g, a, b, z in questions(size, count)))
    for size in (30, 300):
        report("derivation", size, (partial(g.derive, [a, b], z) for g, a, b, z in questions(size, 30)))
    report(
        "prove a derived formula",
        30,
        (partial(g.check, str(g.derive(a, z).result)) for g, a, _, z in questions(30, 30)),
    )
    report(
        "check p(a, b) = p(a) p(b)",
        30,
        (partial(g.check, f"p({a}, {b}) = p({a}) p({b})") for g, a, b, _ in questions(30, 30)),
    )
    report("draw as SVG", 30, (g.svg for g, *_ in questions(30, 5)))


if __name__ == "__main__":
    main()

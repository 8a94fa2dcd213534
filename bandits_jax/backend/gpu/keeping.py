"""Which of a graph's nodes to store, and which to compute again wherever they are read."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bandits_jax.backend.gpu.graph import Elements, Graph, Node
from bandits_jax.backend.gpu.tiles import SHARED_ACCESS

FEW = 5
"""Every thread of a team holds the whole of an array this small."""
COPIED = 500
"""Operands up to this size are fetched together, so that a step waits for memory only once."""
MOST_REPEATS = 8
"""A product reads an element many times, but a lane shares it among its rounds."""
# In units of one arithmetic instruction.
GLOBAL_ACCESS = 30
DEAREST_UNKEPT = 120  # bounds the recursion that computes an element
COSTS = dict.fromkeys(("div", "sqrt", "rsqrt"), 4) | dict.fromkeys(
    ("exp", "expm1", "log", "log1p", "pow", "tanh", "sin", "cos"), 15
)


def read_in_place(node: Node, reads: Counter[Node]) -> bool:
    return node.kind == "input" and node.size > COPIED and reads[node] <= node.size


def worth_keeping(graph: Graph, results: Sequence[Elements]) -> tuple[Counter[Node], list[Node]]:
    """How many of each node's elements are read, and the nodes to store, in order."""
    reads: Counter[Node] = Counter()
    sources: dict[Node, list[dict[Node, int]]] = {}
    for elements in results:
        reads.update(graph.owners(np.asarray(elements)))
    for node in reversed(graph.nodes):
        if reads[node]:
            sources[node] = [graph.owners(x) for x in node.operands]
            for owners in sources[node]:
                reads.update(owners)

    # Options in memory are picked by address.
    options = {x for node, owners in sources.items() if node.kind == "pick" for x in owners[1]}
    costs: dict[Node, float] = {}
    kept = []
    for node in reversed(sources):
        access = 0 if node.size <= FEW or node.kind == "constant" else SHARED_ACCESS
        costs[node] = GLOBAL_ACCESS if read_in_place(node, reads) else access
        if node.operands:
            cost = COSTS.get(node.detail, 1) + sum(
                max(map(costs.__getitem__, x)) for x in sources[node]
            )
            repeats = min(reads[node] / node.size, MOST_REPEATS) - 1
            saves = node in options or repeats * (cost - access) > 2 * access
            if node.kind == "reduce" or node.size <= FEW or saves or cost > DEAREST_UNKEPT:
                kept.append(node)
            else:
                costs[node] = cost
    return reads, kept

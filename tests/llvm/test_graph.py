"""The one depth-first search and dominator tree, against their definitions."""

import random

import pytest

from smtsem.ir.graph import ControlFlowGraph


def reached(edges, without=None):
    seen, work = set(), [0]
    while work:
        if (node := work.pop()) not in seen and node != without:
            seen.add(node)
            work += edges[node]
    return seen


@pytest.mark.parametrize("seed", range(20))
def test_a_node_dominates_those_that_cannot_be_reached_without_it(seed):
    rng = random.Random(seed)
    edges = {node: rng.choices(range(1, 9), k=rng.randint(1, 2)) for node in range(9)}
    graph = ControlFlowGraph(0, edges.__getitem__)
    assert sorted(graph.order) == sorted(reached(edges))
    for first in graph.order:
        dominated = {second for second in graph.order if graph.dominates(first, second)}
        assert dominated == reached(edges) - reached(edges, without=first)
        assert min(dominated, key=graph.order.index) == first


def test_a_cycle_with_two_entries_is_no_natural_loop():
    edges = {0: [1], 1: [2, 3], 2: [3], 3: [2, 1, 4], 4: []}
    graph = ControlFlowGraph(0, edges.__getitem__)
    assert len(graph.retreating_edges) == 2
    assert graph.natural_loops() == {1: {1, 2, 3}}

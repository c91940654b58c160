"""Makes a control-flow graph reducible, as LLVM's FixIrreducible does: a cycle with several entries gets one header.

Each lane still runs the same instructions in the same order. Which lanes are together at a block is not defined for
the original graph, so this suits only code without lane operations. SSA form is kept.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from smtsem.ir import flow
from smtsem.ir import nodes as n
from smtsem.ir.builder import Builder
from smtsem.ir.graph import ControlFlowGraph
from smtsem.ir.structure import block_graph


def make_reducible(b: Builder) -> list[int]:
    """Every block must have ended. Returns the new headers."""
    headers = []
    while entries := _entries(graph := block_graph(b.blocks)):
        headers.append(_add_header(b, graph, entries))
    return headers


def _entries(graph: ControlFlowGraph[int]) -> list[int]:
    """Those of some cycle that has several, or none."""
    ignored = set(graph.back_edges)
    if ignored.issuperset(graph.retreating_edges):
        return []
    # Without its back edges, only the graph's irreducible cycles are left.
    edges = {node: [to for to in graph.successors[node] if (node, to) not in ignored] for node in graph.order}
    start = next(to for node, to in graph.retreating_edges if (node, to) not in ignored)
    after = ControlFlowGraph(start, edges.__getitem__)
    cycle = ControlFlowGraph(start, after.predecessors.__getitem__)
    return [
        node
        for node in graph.order
        if node in cycle and any(other not in cycle and node in edges[other] for other in graph.predecessors[node])
    ]


def _add_header(b: Builder, graph: ControlFlowGraph[int], entries: list[int]) -> int:
    """Sends the edges into `entries` through a chain of branches. Those of a natural loop stay as they are."""
    header, chosen, kept = b.new_label(), n.Var(len(entries).bit_length()), set(graph.back_edges)
    carried: dict[int, dict[n.Var, n.Var]] = {entry: {} for entry in entries}
    for label in graph.order:
        for edge in flow.edges(b.blocks[label]):
            for phi, _ in edge.moves if edge.target in carried else ():
                carried[edge.target].setdefault(phi, n.Var(phi.width, phi.name))

    for label in graph.order:

        def redirect(edge: n.Edge, label: int = label) -> n.Edge:
            if edge.target not in carried or (label, edge.target) in kept:
                return edge
            given = dict(edge.moves)
            pairs = (pair for phis in carried.values() for pair in phis.items())
            moves = [(copy, given.get(phi, n.Const(phi.width, None))) for phi, copy in pairs]
            return n.Edge(header, ((chosen, n.Const(chosen.width, entries.index(edge.target))), *moves))

        _map_edges(b.blocks[label], redirect)

    b.begin(header)
    *others, last = (n.Edge(entry, tuple(carried[entry].items())) for entry in entries)
    for number, edge in enumerate(others):
        is_chosen, following = b.op("eq", 1, chosen, n.Const(chosen.width, number)), b.new_label()
        b.end(n.Branch(is_chosen, edge, n.Edge(following)))
        b.begin(following)
    b.end(n.Jump(last))
    return header


def _map_edges(block: n.Block, change: Callable[[n.Edge], n.Edge]) -> None:
    if isinstance(end := block.end, n.Jump):
        block.end = replace(end, edge=change(end.edge))
    elif isinstance(end, n.Branch):
        block.end = replace(end, then=change(end.then), otherwise=change(end.otherwise))

"""The baseline: one term for each lane, handed straight to a solver.

python benchmarks/direct.py encode FILE LANES ACTIVE    prints the query
python benchmarks/direct.py z3|bitwuzla QUERY           prints sat, unsat or unknown
"""

import sys


def encode(path: str, lanes: str, active: str) -> str:
    from smtsem.frontends.loading import load
    from smtsem.frontends.reading import Reading
    from smtsem.ir.problem import Settings
    from smtsem.search.direct import smtlib

    (rewrite,) = Reading(load(path), Settings(active=active)).rewrites
    return smtlib(rewrite.build(int(lanes)))


def solve_with_z3(path: str) -> None:
    import z3

    # Run as a script, so that Z3 picks its tactics by the declared logic.
    with open(path) as query:
        print(z3.Z3_eval_smtlib2_string(z3.main_ctx().ref(), query.read()))


def solve_with_bitwuzla(path: str) -> None:
    import bitwuzla

    bitwuzla.Parser(bitwuzla.TermManager(), bitwuzla.Options()).parse(path)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["encode", path, lanes, active]:
            print(encode(path, lanes, active))
        case ["z3", path]:
            solve_with_z3(path)
        case ["bitwuzla", path]:
            solve_with_bitwuzla(path)
        case _:
            sys.exit(__doc__)

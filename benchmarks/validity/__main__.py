"""Run the chosen designs, and print a table in Markdown."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path

from validity.design import Outcome

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))  # for the simulations in tests/support

FURTHER = 4
"""Among hundreds of figures, chance alone takes some past their limit. Such a design runs on to so
many times the studies, the first ones included, and is judged on them all."""


def show(design: str, outcomes: Mapping[str, Outcome], remark: str) -> None:
    """Print a row for each figure, with the `remark` where it misses its limit."""
    for figure, outcome in outcomes.items():
        width = "" if outcome.width is None else f"{outcome.width:.3g}"
        print(
            f"| {design} | {figure} | {outcome.kind} | {100 * outcome.share:.1f} "
            f"| {outcome.studies} | {width} | {'' if outcome.holds() else remark} |",
            flush=True,
        )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m validity", description=__doc__)
    parser.add_argument("names", nargs="*", help="modules, or parts of the names of designs")
    parser.add_argument("--studies", type=int, default=500)
    options = parser.parse_args()
    modules = [m.name for m in pkgutil.iter_modules([str(HERE)]) if m.name != "__main__"]
    designs = [
        design
        for module in modules
        for design in getattr(importlib.import_module(f"validity.{module}"), "DESIGNS", [])
        if not options.names
        or any(name == module if name in modules else name in design.name for name in options.names)
    ]
    if not designs:
        parser.error(f"no module or design is called {' or '.join(options.names)}")
    print("| Design | Figure | Measure | Per cent | Studies | Mean width | |")
    print("| --- " * 7 + "|")
    missed = 0
    for design in designs:
        outcomes = design.run(options.studies)
        if doubtful := [figure for figure, outcome in outcomes.items() if not outcome.holds()]:
            show(design.name, {figure: outcomes[figure] for figure in doubtful}, "run on")
            outcomes = design.run(FURTHER * options.studies)
        show(design.name, outcomes, "MISSED")
        missed += sum(not outcome.holds() for outcome in outcomes.values())
    print(f"\n{len(designs)} designs; figures that missed their limit: {missed}")
    return int(missed > 0)


sys.exit(main())

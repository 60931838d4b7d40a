"""Holds measured figures against their targets."""

from dataclasses import dataclass

from .table import print_table
from .tools import Failure


@dataclass(frozen=True)
class Target:
    name: str
    figure: float
    goal: float
    unit: str = "x"
    is_ceiling: bool = False

    def is_reached(self) -> bool:
        return self.figure < self.goal if self.is_ceiling else self.figure >= self.goal


# With its defaults, a target is a ratio that must be reached.
Ratio = Target


def print_targets(targets: list[Target]) -> None:
    rows = [["Figure", "Measured", "Target", "Reached"]]
    for target in targets:
        goal = f"{'under' if target.is_ceiling else 'at least'} {target.goal:g}{target.unit}"
        rows.append([target.name, f"{target.figure:,.2f}{target.unit}", goal, "yes" if target.is_reached() else "NO"])
    if targets:
        print()
        print_table(rows)


def judge(targets: list[Target]) -> None:
    print_targets(targets)
    if missed := [target.name for target in targets if not target.is_reached()]:
        raise Failure(f"missed: {'; '.join(missed)}")

"""Holds what was measured against its targets."""

from dataclasses import dataclass

from .table import print_table
from .tools import Failure


@dataclass(frozen=True)
class Ratio:
    name: str
    reached: float
    target: float


def judge(ratios: list[Ratio]) -> None:
    if ratios:
        print()
        print_table([["Ratio", "Reached", "Target"], *([r.name, f"{r.reached:.2f}", f"{r.target:g}"] for r in ratios)])
    if missed := [ratio.name for ratio in ratios if ratio.reached < ratio.target]:
        raise Failure(f"below the target: {'; '.join(missed)}")

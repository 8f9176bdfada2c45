import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

Results = Iterator[tuple[str, str]]
Side = TypeVar("Side")


def time_calls_ms(action: Callable[[], object], times: int) -> list[float]:
    taken = []
    for _ in range(times):
        started_at = time.perf_counter()
        action()
        taken.append((time.perf_counter() - started_at) * 1000)
    return taken


def times_in_turn(
    actions: Sequence[Callable[[], object]], rounds: int, calls: int = 1
) -> list[list[float]]:
    """Time each action's calls in every round, and return all the times of each action."""
    taken = [[time_calls_ms(action, calls) for action in actions] for _ in range(rounds)]
    return [list(itertools.chain(*own)) for own in zip(*taken, strict=True)]


def describe_ratio(loaded: list[float], plain: list[float]) -> str:
    with_load, without = statistics.median(loaded), statistics.median(plain)
    return f"{with_load / without:.2f} times ({with_load:.1f} ms over {without:.1f} ms)"


def rates_in_turn(
    sides: Mapping[Side, Callable[[], float]], rounds: int
) -> list[dict[Side, float]]:
    """Measure each side in every round, so that changes in the machine's speed affect them all.

    Every second round goes backwards, so that no side always follows the same one.
    """
    orders = itertools.cycle([list(sides), list(reversed(sides))])
    return [{name: sides[name]() for name in next(orders)} for _ in range(rounds)]


def describe_rounds(rounds: list[dict[Side, float]], side: Side, *, over: Side) -> str:
    ratios = sorted(each[side] / each[over] for each in rounds)
    first, second = (statistics.median(each[name] for each in rounds) for name in (side, over))
    return (
        f"{statistics.median(ratios):.2f} times ({first:.0f} over {second:.0f}; "
        f"rounds: {ratios[0]:.2f} to {ratios[-1]:.2f})"
    )

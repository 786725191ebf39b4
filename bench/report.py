"""A run's figures as Markdown, and tarn's ratios against the goals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import tpch
from all_batches import SCAN_AFTER, WITH_SERVICES, WITHOUT_SERVICES
from steps import Outcome

STEPS = ("load", "scan", "1% upsert", "scan with logs", "point", "compact", "10% upsert", "100-row commit")
TOTALS = (WITH_SERVICES, WITHOUT_SERVICES, SCAN_AFTER, tpch.PLAIN, tpch.WITH_LOGS)
SIZES = ("data MB, loaded", "data MB a 1% upsert", "index bytes a row, loaded", "index bytes a row, at the end")
PEER_TITLES = {"parquet": "plain Parquet", "delta": "delta-rs", "paimon": "Paimon", "hudi": "Hudi", "tarn": "tarn"}


@dataclass(frozen=True)
class Goal:
    """Limits on tarn's figure over the peer's or, with `faster`, on the peer's over tarn's."""

    figure: str
    peer: str | None  # None: the limits are on tarn's figure itself.
    first_step: float | None
    target: float | None
    faster: bool = False
    peer_figure: str | None = None  # If it is not the same figure.
    system: str = "tarn"


GOALS = (
    Goal("load", "parquet", 2, 1.35),
    Goal("load", "delta", None, 1, faster=True),
    Goal("scan", "parquet", 1.5, 1.1),
    Goal("scan with logs", "parquet", 3, 1.5, peer_figure="scan"),
    Goal("scan with logs", "parquet", None, 2.5, peer_figure="scan", system="tarn-fresh"),
    Goal("1% upsert", "hudi", 5, 15, faster=True),
    Goal("1% upsert", "paimon", None, 1.5, faster=True),
    Goal("10% upsert", "hudi", 5, 15, faster=True),
    Goal("10% upsert", "paimon", None, 2, faster=True),
    Goal("100-row commit", "hudi", 5, 20, faster=True),
    Goal("100-row commit", "paimon", None, 1, faster=True),
    Goal("point", "parquet", 1, None, faster=True),
    Goal("point", "paimon", None, 5, faster=True),
    Goal("compact", "parquet", None, 1.5, peer_figure="load"),
    Goal(WITH_SERVICES, "tarn", None, 3, peer_figure=WITHOUT_SERVICES),
    Goal(SCAN_AFTER, "parquet", None, 1.5, peer_figure="scan"),
    Goal(tpch.PLAIN, "parquet", None, 1.2),
    Goal(tpch.WITH_LOGS, "parquet", None, 1.6, peer_figure=tpch.PLAIN),
    Goal("data MB, loaded", "hudi", 1, 1),
    Goal("index bytes a row, loaded", None, None, 20),
    Goal("index bytes a row, at the end", None, None, 20),
)


def number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def best(outcomes: Mapping[str, Outcome], peer: str, figure: str) -> float | None:
    """The lowest figure among a peer's settings."""
    values = [outcome.figure(figure) for name, outcome in outcomes.items() if name.partition("-")[0] == peer]
    return min((value for value in values if value is not None), default=None)


def ratio(goal: Goal, outcomes: Mapping[str, Outcome]) -> float | None:
    ours = outcomes[goal.system].figure(goal.figure)
    theirs = best(outcomes, goal.peer, goal.peer_figure or goal.figure) if goal.peer else 1
    if ours is None or theirs is None:
        return None
    return theirs / ours if goal.faster else ours / theirs


def verdict(goal: Goal, value: float | None, limit: float | None) -> str:
    if limit is None:
        return ""
    bound = f"at {'least' if goal.faster else 'most'} {limit:g}{'x' if goal.peer else ''}"
    if value is None:
        return f"{bound}: not measured"
    met = value >= limit if goal.faster else value <= limit
    return f"{bound}: {'met' if met else '**missed**'}"


def goal_row(goal: Goal, outcomes: Mapping[str, Outcome]) -> list[str]:
    value = ratio(goal, outcomes)
    measured = number(value)
    if goal.peer:
        peer = PEER_TITLES[goal.peer]
        comparison = f"as fast as {peer}" if goal.faster else f"{peer}'s {goal.peer_figure or ''}".strip()
        measured = "not measured" if value is None else f"{measured}x {comparison}"
    if outcomes[goal.system].failure:
        measured = "tarn failed"
    name = goal.figure + (", fresh process" if goal.system == "tarn-fresh" else "")
    return [name, measured, verdict(goal, value, goal.first_step), verdict(goal, value, goal.target)]


def figures(outcomes: Mapping[str, Outcome], corner: str, names: Sequence[str]) -> str:
    rows = [[outcome.title, *(number(outcome.figure(name)) for name in names)] for outcome in outcomes.values()]
    return table([corner, *names], [row for row in rows if any(row[1:])])


def markdown(outcomes: Mapping[str, Outcome], rows: int, hardware: str) -> str:
    checks = [
        [
            outcome.title,
            outcome.version,
            f"**failed**: {' '.join(outcome.failure.split())}" if outcome.failure else "right",
        ]
        for outcome in outcomes.values()
    ]
    return "\n\n".join(
        [
            f"{rows:,} rows on {hardware}.",
            figures(outcomes, "Seconds", STEPS),
            figures(outcomes, "Seconds", TOTALS),
            figures(outcomes, "On disk", SIZES),
            table(["Figure", "tarn", "First step", "Target"], [goal_row(goal, outcomes) for goal in GOALS]),
            '"Hudi" is the best of its settings that ran, figure by figure. delta-rs, and Hudi with its defaults or '
            "its record index, take three batches where the others take ten or nine.",
            table(["System", "Version", "Answers"], checks),
        ]
    )

"""Times rivals side by side, and writes what it finds into the docs."""

import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_info

import nearmean

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
THREADS = nearmean.build_info()["threads"]


class Timed(NamedTuple):
    seconds: float
    results: list[Any]


def race(
    rivals: dict[str, Callable[[int], Any]], rounds: int = 5, budget: float = 3, pause: float = 0.15
) -> dict[str, Timed]:
    """Median times, with the rivals taking turns. Each gets the round's number, to use as a seed.

    A rival sits out once it has run for ``budget`` seconds. A quick call is repeated within a
    round, so that waking the threads does not count.
    """
    times: dict[str, list[float]] = {name: [] for name in rivals}
    results: dict[str, list[Any]] = {name: [] for name in rivals}
    for number in range(rounds):
        for name, run in rivals.items():
            if sum(times[name]) > budget:
                continue
            time.sleep(pause)  # idle OpenMP and BLAS threads spin for a while
            laps: list[float] = []
            while sum(laps) < 0.04:
                started = time.perf_counter()
                result = run(number)
                laps.append(time.perf_counter() - started)
            times[name].append(statistics.median(laps))
            results[name].append(result)
    return {name: Timed(statistics.median(times[name]), results[name]) for name in rivals}


def speed_up(
    timed: dict[str, Timed], ours: str = "nearmean", peers: Iterable[str] | None = None
) -> float:
    """Against the fastest peer."""
    names = peers or [name for name in timed if not name.startswith("nearmean")]
    return min(timed[name].seconds for name in names if name in timed) / timed[ours].seconds


def cost_of(X: np.ndarray, centers: np.ndarray) -> float:
    """The cost of any library's centres, summed by NumPy in float64."""
    centers = np.asarray(centers, np.float64)
    labels = nearmean.Model.from_centers(centers).predict(X)
    pieces = (slice(start, start + 2048) for start in range(0, len(X), 2048))
    return float(sum(np.square(X[piece] - centers[labels[piece]]).sum() for piece in pieces))


def duration(seconds: float) -> str:
    unit, scale = next(
        (unit, scale)
        for unit, scale in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)]
        if seconds >= scale or unit == "ns"
    )
    value = seconds / scale
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"


def times(ratio: float) -> str:
    return (
        f"**{ratio:,.0f}x**"
        if ratio >= 20
        else f"**{ratio:.1f}x**"
        if ratio >= 2
        else f"**{ratio:.2f}x**"
    )


def excess(cost: float, baseline: float) -> str:
    return f"{round(100 * (cost / baseline - 1), 3) + 0:+.3f}%"


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    info = nearmean.build_info()
    # A setting or a virtual machine can leave OpenBLAS on older kernels, which would flatter us.
    blas = sorted({each["architecture"] for each in threadpool_info() if "architecture" in each})
    processor = found[1] if found else platform.processor()
    return f"{processor}, {THREADS} threads, {info['simd']}, {info['compiler']}; OpenBLAS for {' and '.join(blas)}"


class Report:
    """A table that is printed as it grows, and replaces the one of its name in the docs.

    A run with a capped instruction set has blocks of its own, for some of the tables.
    """

    def __init__(self, name: str, header: Sequence[str], peers: Sequence[str] = ()) -> None:
        self.name = name
        self.peers = peers
        self.lines: list[str] = []
        print()
        self.add(*header)
        self.add(*["---"] * len(header))

    def add(self, *cells: object) -> None:
        self.lines.append("| " + " | ".join(map(str, cells)) + " |")
        print(self.lines[-1], flush=True)

    def publish(self) -> None:
        setup = "; ".join([machine(), *(f"{peer} {version(peer)}" for peer in self.peers)])
        text = "\n".join(self.lines) + f"\n\n<sub>{setup}</sub>\n"
        page = DOCS / "performance.md"
        cap = os.environ.get("NEARMEAN_SIMD")
        name = f"{self.name}-{cap}" if cap else self.name
        block = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
        updated, count = block.subn(lambda _: text, page.read_text("utf-8"), count=1)
        if count != 1 and not cap:
            raise LookupError(f"{page} needs one block named {self.name}")
        page.write_text(updated, "utf-8")


def data_folder() -> Path:
    """Public benchmark sets, which the project does not ship: see bench/README.md."""
    if "NEARMEAN_DATA" not in os.environ:
        raise SystemExit(
            "Set NEARMEAN_DATA to the folder of public data sets; see bench/README.md."
        )
    return Path(os.environ["NEARMEAN_DATA"])

"""The progress bar of a fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm


@contextmanager
def fit_progress(
    name: str, starts: int, max_iter: int
) -> Iterator[Callable[[int, int, float], None]]:
    """Yield a callback for each iteration. A start that converges early skips its remainder."""
    with tqdm(total=starts * max_iter, desc=name) as bar:
        running = 0

        def report(start: int, moved: int, cost: float) -> None:
            nonlocal running
            if start != running:
                running = start
                bar.total = bar.n + (starts - start) * max_iter
            bar.total = max(bar.total, bar.n + 1)
            bar.set_postfix_str(
                f"start {start + 1}/{starts}, cost {cost:.6g}, moved {moved}", refresh=False
            )
            bar.update()

        yield report
        bar.total = bar.n

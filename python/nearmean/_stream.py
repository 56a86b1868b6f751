"""What a stream has learnt so far."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from . import _core
from ._model import Model
from ._scaling import Scaler
from ._types import Array


@dataclass(frozen=True, eq=False)
class Stream:
    """Each batch makes a new one, so other threads may score by the last meanwhile."""

    space: _core.Space
    state: "_core.StreamState"  # noqa: UP037 (only the stub has it)
    scaler: Scaler | None
    seed: int

    @cached_property
    def model(self) -> Model:
        return Model(_core.stream_model(self.space, self.state))

    @cached_property
    def centers(self) -> Array:
        return self.model.centers

    def __getstate__(self) -> tuple[Any, ...]:
        return self.model, self.state, self.scaler, self.seed  # only a model can carry a space

    def __setstate__(self, parts: tuple[Any, ...]) -> None:
        model, state, scaler, seed = parts
        vars(self).update(model=model, space=model._space, state=state, scaler=scaler, seed=seed)

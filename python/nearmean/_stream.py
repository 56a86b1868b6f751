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
    arranged: _core.StreamSpace
    state: "_core.StreamState"  # noqa: UP037 (only the stub has it)
    scaler: Scaler | None
    seed: int

    @cached_property
    def model(self) -> Model:
        return Model(self.arranged.model(self.state))

    @cached_property
    def centers(self) -> Array:
        return self.model.centers

    def __getstate__(self) -> tuple[Any, ...]:
        return self.model, self.state, self.scaler, self.seed  # only a model can carry a space

    def __setstate__(self, parts: tuple[Any, ...]) -> None:
        model, state, scaler, seed = parts
        stream = Stream(model._space, _core.StreamSpace(model._space), state, scaler, seed)
        vars(self).update(vars(stream), model=model)

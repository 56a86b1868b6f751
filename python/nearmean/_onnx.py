"""A Model as an ONNX graph. Needs ``nearmean[onnx]``."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

try:
    from onnx import ModelProto, TensorProto, helper, numpy_helper
except ImportError as error:
    raise ImportError("to_onnx needs onnx: install nearmean with the [onnx] extra") from error

from ._core import __version__
from ._encode import numeric_features
from ._model import Model

_OPSET = 17
_IR_VERSION = 8
_DOUBLE = TensorProto.DOUBLE


class _Graph:
    """Collects nodes. An input that is not a name becomes a constant."""

    def __init__(self, names: Iterator[str]) -> None:
        self.names = names
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, op: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        named = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or next(self.names)
        self.nodes.append(helper.make_node(op, named, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), next(self.names)))
        return str(self.constants[-1].name)

    def finish(self, inputs: list[Any], outputs: list[Any]) -> Any:
        return helper.make_graph(self.nodes, next(self.names), inputs, outputs, self.constants)


def _tensor_type(model: Model, feature: int) -> Any:
    levels = model._space.vocabulary(feature)
    if not levels:
        return TensorProto.FLOAT if model._space.single else _DOUBLE
    types = set(map(type, levels))
    if types <= {str, type(None)}:
        return TensorProto.STRING
    if types == {bool}:
        return TensorProto.BOOL
    if types <= {int, bool} and levels[-1] < 2**63:
        return TensorProto.INT64
    if str not in types and all(level is None or float(level) == level for level in levels):
        return _DOUBLE
    name = repr(model.feature_names[feature]) if model.feature_names else feature
    raise ValueError(
        f"column {name} mixes categories that no ONNX type holds together; fit it as text"
    )


def _missing_text(levels: list[Any]) -> str:
    """Strings in ONNX cannot be null, so a text that is no category stands in."""
    text = ""
    while text in levels:
        text += "\N{REPLACEMENT CHARACTER}"
    return text


def _codes(graph: _Graph, column: str, kind: int, levels: list[Any], used: list[int]) -> str:
    """The column's codes plus one, for the categories that centres have; 0 for any other."""
    numbers = [code + 1 for code in used]
    if kind == TensorProto.STRING:
        keys = [_missing_text(levels) if levels[code] is None else levels[code] for code in used]
        return graph(
            "LabelEncoder",
            column,
            domain="ai.onnx.ml",
            keys_strings=keys,
            values_int64s=numbers,
            default_int64=0,
        )
    values = np.array([levels[code] for code in used], helper.tensor_dtype_to_np_dtype(kind))
    matches = graph("Equal", column, values)
    if kind == _DOUBLE:
        matches = graph("Or", matches, graph("And", graph("IsNaN", column), np.isnan(values)))
    return graph(
        "ReduceSum", graph("Mul", graph("Cast", matches, to=TensorProto.INT64), numbers), [1]
    )


def _cost_per_center(graph: _Graph, centers: Any, cost: Any) -> str:
    """Scans the centres, so that no tensor is rows x centres x features. Gives centres x rows."""
    body = _Graph(graph.names)
    center = next(graph.names)
    kind = helper.np_dtype_to_tensor_dtype(centers.dtype)
    result = helper.make_tensor_value_info(cost(body, center), _DOUBLE, ["N"])
    inputs = [helper.make_tensor_value_info(center, kind, [centers.shape[1]])]
    return graph("Scan", centers, body=body.finish(inputs, [result]), num_scan_inputs=1)


def _numeric_costs(graph: _Graph, model: Model, rows: str) -> str:
    space = model._space
    numeric = numeric_features(space)
    factors, fills = space.factors[numeric], space.fills[numeric]
    rows = graph("Cast", rows, to=_DOUBLE)
    if not np.isnan(fills).all():
        rows = graph("Where", graph("IsNaN", rows), fills, rows)
    if space.metric == "cosine":
        rows = graph("Mul", graph("Sub", rows, space.offsets), factors)
        rows = graph("Div", rows, graph("ReduceMax", graph("Abs", rows), axes=[1]))  # no overflow
        rows = graph("Div", rows, graph("Sqrt", graph("ReduceSumSquare", rows, axes=[1])))
        factors = np.ones(1)

    def cost(body: _Graph, center: str) -> str:
        difference = body("Sub", rows, center)
        if np.any(factors != 1):
            difference = body("Mul", difference, factors)
        if space.metric == "manhattan":
            return body("ReduceSum", body("Abs", difference), [1], keepdims=0)
        return body("ReduceSumSquare", difference, axes=[1], keepdims=0)

    costs = _cost_per_center(graph, model._center_table()[0], cost)
    return graph("Mul", costs, 0.5) if space.metric == "cosine" else costs


def _mismatch_costs(graph: _Graph, model: Model, columns: dict[int, str], kinds: list[int]) -> str:
    space = model._space
    modes = model._center_table()[1].astype(np.int64)
    coded = [
        _codes(
            graph,
            columns[feature],
            kinds[feature],
            space.vocabulary(feature),
            np.unique(used).tolist(),
        )
        for feature, used in zip(space.categorical, modes.T, strict=True)
    ]
    rows = graph("Concat", *coded, axis=1)
    # Mismatches are counted for each weight, as in the core, so that ties stay ties.
    weights, groups = np.unique(space.factors[space.categorical], return_inverse=True)
    membership = (groups[:, None] == np.arange(len(weights))).astype(np.float64)

    def cost(body: _Graph, center: str) -> str:
        differs = body("Cast", body("Not", body("Equal", rows, center)), to=_DOUBLE)
        return body(
            "ReduceSum", body("Mul", body("MatMul", differs, membership), weights), [1], keepdims=0
        )

    return _cost_per_center(graph, modes + 1, cost)


def to_onnx(model: Model) -> ModelProto:
    if model._kernel:
        raise ValueError("a kernel model has no ONNX form; score it from Python or C")
    space = model._space
    features, numeric = range(model.n_features), numeric_features(space)
    kinds = [_tensor_type(model, feature) for feature in features]
    one_matrix = not space.categorical or (model.feature_names is None and len(set(kinds)) == 1)
    names = (
        ["X"]
        if one_matrix
        else [name or f"x{j}" for j, name in enumerate(model.feature_names or [""] * len(kinds))]
    )
    graph = _Graph(name for name in map("nearmean{}".format, count()) if name not in names)
    inputs = [
        helper.make_tensor_value_info(name, kind, ["N", len(kinds) if one_matrix else 1])
        for name, kind in zip(names, kinds, strict=False)
    ]

    parts = []
    if space.categorical:
        columns = {
            j: graph("Gather", "X", [j], axis=1) if one_matrix else names[j] for j in features
        }
        parts.append(_mismatch_costs(graph, model, columns, kinds))
        if numeric:
            parts.append(
                _numeric_costs(
                    graph, model, graph("Concat", *(columns[j] for j in numeric), axis=1)
                )
            )
    else:
        parts.append(_numeric_costs(graph, model, "X"))
    costs = graph("Transpose", parts[0] if len(parts) == 1 else graph("Add", *parts))

    label, distances = (
        next(name for i in count() if (name := base + "_" * i) not in names)
        for base in ("label", "distances")
    )
    finite = graph("Less", graph("ReduceSum", costs, [1], keepdims=0), np.inf)
    graph("Where", finite, graph("ArgMin", costs, axis=1, keepdims=0), np.int64(-1), output=label)
    graph("Sqrt" if space.metric == "euclidean" else "Identity", costs, output=distances)
    outputs = [
        helper.make_tensor_value_info(label, TensorProto.INT64, ["N"]),
        helper.make_tensor_value_info(distances, _DOUBLE, ["N", model.n_clusters]),
    ]
    opsets = [helper.make_opsetid("", _OPSET)]
    if TensorProto.STRING in kinds:
        opsets.append(helper.make_opsetid("ai.onnx.ml", 2))
    return helper.make_model(
        graph.finish(inputs, outputs),
        opset_imports=opsets,
        ir_version=_IR_VERSION,
        producer_name="nearmean",
        producer_version=__version__,
    )

"""Rewriting a graph so that ONNX Runtime can keep its channels in blocks from end to end.

Its fast convolutions work on blocked channels. A squeeze-and-excitation gate, as torch writes it,
makes it unpack the largest tensors and pack them again. The forms here give the same values.
"""

import numpy as np
from onnx import GraphProto, NodeProto, helper, numpy_helper


def keep_blocked(graph: GraphProto) -> None:
    shapes = {
        value.name: [axis.dim_value for axis in value.type.tensor_type.shape.dim]
        for value in graph.value_info
    }
    for index, node in reversed(list(enumerate(graph.node))):
        image, *others = [shapes.get(name, []) for name in node.input] or [[]]
        if len(image) != 4 or min(image[2:]) < 2:
            continue
        gate = [*image[:2], 1, 1]
        if node.op_type == "ReduceMean" and shapes.get(node.output[0]) == gate:
            node.CopyFrom(helper.make_node("GlobalAveragePool", node.input[:1], node.output))
        elif node.op_type == "Mul" and others == [gate]:
            graph.node.insert(index, _spread_gate(graph, node, image))


def _spread_gate(graph: GraphProto, product: NodeProto, shape: list[int]) -> NodeProto:
    """A product of blocked tensors cannot broadcast, but enlarging one is quick."""
    gate, scales, spread = product.input[1], *(f"{product.output[0]}_{n}" for n in ("by", "gate"))
    graph.initializer.append(numpy_helper.from_array(np.array([1, 1, *shape[2:]], "f4"), scales))
    product.input[1] = spread
    return helper.make_node(
        "Resize",
        [gate, "", scales],
        [spread],
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )

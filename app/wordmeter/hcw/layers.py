"""Dense layers in numba. Unlike a matrix library, they give a row the same result in a batch of any size."""

from typing import Any

import numpy as np

from wordmeter.estimator import State
from wordmeter.hcw.simd import Singles
from wordmeter.kernels import frozen, summing

# A run of this many weights for every output stays in the cache while all rows pass by.
RUN = 2048


def layer(weights: Any, biases: Any) -> State:
    """Return the state of a layer whose weights are (output, input)."""
    return {"weights": np.array(weights, np.float32, order="C"), "biases": np.array(biases, np.float32)}


class Layers:
    """A stack of layers, with a ReLU between each and the next."""

    def __init__(self, layers: list[State]) -> None:
        self.layers = [(frozen(own["weights"], np.float32), frozen(own["biases"], np.float32)) for own in layers]

    def __call__(self, inputs: Singles) -> Singles:
        for depth, (weights, biases) in enumerate(self.layers, 1):
            inputs = _dense(inputs, weights, biases, depth < len(self.layers))
        return inputs


@summing
def _dense(inputs: Singles, weights: Singles, biases: Singles, rectify: bool) -> Singles:
    outputs, last = np.zeros((len(inputs), len(weights)), np.float32), len(weights) - 1
    for start in range(0, weights.shape[1], RUN):
        first, count = np.uint64(start), min(RUN, weights.shape[1] - start)
        for row in range(len(inputs)):
            # Four outputs at a time share each load of an input. Where fewer are left, the last one repeats.
            for output in range(0, len(weights), 4):
                a, b, c, d = output, min(output + 1, last), min(output + 2, last), min(output + 3, last)
                sum_a = sum_b = sum_c = sum_d = np.float32(0)
                for index in range(count):
                    column = first + np.uint64(index)
                    given = inputs[row, column]
                    sum_a, sum_b = sum_a + weights[a, column] * given, sum_b + weights[b, column] * given
                    sum_c, sum_d = sum_c + weights[c, column] * given, sum_d + weights[d, column] * given
                for place, total in enumerate((sum_a, sum_b, sum_c, sum_d)):
                    if output + place <= last:
                        outputs[row, output + place] += total
    for row in range(len(inputs)):
        for output in range(len(weights)):
            total = outputs[row, output] + biases[output]
            outputs[row, output] = 0 if rectify and total < 0 else total
    return outputs

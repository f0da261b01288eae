from types import SimpleNamespace

import numpy as np
import pytest

from flappy.backend import keras, optimizers, tf


def fitted(name, x, y, updates, rate=0.01, decay=0.0, falling=False):
    start = {"kernel_initializer": "ones", "bias_initializer": "ones"}
    net = keras.Sequential([keras.Input(x.shape[1:]), keras.layers.Dense(y.shape[1], **start)])
    settings = SimpleNamespace(optimizer=name, learning_rate=rate, weight_decay=decay)
    optimizer = optimizers.optimizer_for(net, settings)

    @tf.function(autograph=False)
    def update(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((net(x) - y) ** 2)
        optimizer.apply(tape.gradient(loss, net.trainable_variables))

    for done in range(updates):
        optimizer.learning_rate = rate * (1 - done / updates if falling else 1)
        rows = (np.arange(50) + 50 * done) % len(x)
        update(x[rows], y[rows])
        optimizers.between_rounds(optimizer)
    return net


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def test_with_nothing_to_turn_soap_is_adam():
    x, y = normal(0, 50, 3), normal(1, 50, 1)
    kernel, bias, mean, square = np.ones(3), 1, np.zeros(4), np.zeros(4)
    for count in range(1, 6):
        gradient = 2 * np.column_stack([x, np.ones(50)]).T @ (x @ kernel + bias - y[:, 0]) / 50
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        step = 0.2 * mean / (1 - 0.9**count) / np.sqrt(square / (1 - 0.99**count))
        kernel, bias = kernel - step[:3], bias - step[3]
    found = fitted("soap", x, y, updates=5, rate=0.2).get_weights()
    assert [*found[0][:, 0], *found[1]] == pytest.approx([*kernel, bias], abs=1e-4)


def test_soap_learns_the_small_differences_between_inputs_that_move_together():
    x = normal(0, 400, 1) + 0.05 * normal(1, 400, 12)
    y = x @ (1 + normal(2, 12, 4)) + 1
    adam, soap = (fitted(way, x, y, 1500, 0.03, falling=True)(x) - y for way in ("adam", "soap"))
    assert np.std(soap) < np.std(adam) / 100


@pytest.mark.parametrize("name", ["adam", "soap"])
def test_weights_decay_but_not_biases_and_no_gradient_is_no_trouble(name):
    x, y = np.zeros((4, 3), np.float32), np.ones((4, 2), np.float32)
    kernel, bias = fitted(name, x, y, updates=3, rate=0.5, decay=0.2).get_weights()
    assert kernel == pytest.approx(0.9**3)
    assert bias == pytest.approx(1)


def test_gradients_too_large_to_square_end_as_any_divergence_does():
    net = fitted("soap", 1e15 * normal(0, 8, 3), normal(1, 8, 2), updates=3)
    assert not np.isfinite(net.get_weights()[0]).any()  # and not with the solver's exception


def test_soap_takes_any_weights_and_stores_them_in_a_fixed_order():
    inputs = keras.Input((2,), dtype="int32")
    table = keras.layers.Embedding(300, 3)(inputs)  # a long side, and a sparse gradient
    net = keras.Model(inputs, keras.layers.Conv1D(4, 2)(table))
    settings = SimpleNamespace(optimizer="soap", learning_rate=0.1, weight_decay=0)
    net.compile(optimizer := optimizers.optimizer_for(net, settings), "mse")
    net.fit(np.array([[1, 2]]), np.ones((1, 1, 4)), epochs=30, verbose=0)
    assert net(np.array([[1, 2]])).numpy() == pytest.approx(1, abs=0.5)
    # Checkpoints hold these by their place.
    embedding = [(300, 3)] * 2 + [(3, 3)] * 2
    kernel = [(6, 4)] * 2 + [(6, 6)] * 2 + [(4, 4)] * 2
    shapes = [tuple(variable.shape) for variable in optimizer.variables]
    assert shapes == [(), (), (), *embedding, *kernel, (1, 4), (1, 4)]

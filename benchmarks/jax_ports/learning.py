"""JAX ports of `science.learning`."""

import jax.numpy as jnp
from jax import jit, lax, nn
from science.learning import max_pool


def convolve(images, filters):
    layouts = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(images, filters, (1, 1), "VALID", dimension_numbers=layouts)


@jit
def classify_images(images, first, second, dense, bias):
    x = max_pool(nn.relu(convolve(images, first)))
    x = max_pool(nn.relu(convolve(x, second)))
    return nn.softmax(x.reshape(len(x), -1) @ dense + bias)


@jit(static_argnames="epochs", donate_argnames=("w1", "w2"))
def train_perceptron(x, labels, w1, w2, epochs, rate=0.1):
    def epoch(state, _):
        w1, b1, w2, b2 = state
        hidden = nn.relu(x @ w1 + b1)
        chances = nn.softmax(hidden @ w2 + b2, axis=1)
        loss = -jnp.log(jnp.take_along_axis(chances, labels[:, None], 1)).mean()
        errors = (chances - nn.one_hot(labels, w2.shape[1])) / len(x)
        back = jnp.where(hidden > 0, errors @ w2.T, 0)
        slopes = x.T @ back, back.sum(0), hidden.T @ errors, errors.sum(0)
        return tuple(value - rate * slope for value, slope in zip(state, slopes)), loss

    start = w1, jnp.zeros(w1.shape[1]), w2, jnp.zeros(w2.shape[1])
    (w1, _, w2, _), losses = lax.scan(epoch, start, length=epochs)
    return losses, w1, w2


@jit(static_argnames="heads")
def attention(x, projection, heads):
    batch, length, width = x.shape
    q, k, v = [
        part.reshape(batch, length, heads, -1).transpose(0, 2, 1, 3)
        for part in jnp.split(x @ projection, 3, axis=-1)
    ]
    scores = q @ k.swapaxes(-1, -2) / (width // heads) ** 0.5
    mixed = nn.softmax(jnp.where(jnp.tri(length, dtype=bool), scores, -jnp.inf)) @ v
    y = x + mixed.transpose(0, 2, 1, 3).reshape(x.shape)
    return (y - y.mean(-1, keepdims=True)) / (y.std(-1, keepdims=True) + 1e-5)


@jit(static_argnames="steps")
def logistic_regression(x, y, steps, penalty=1.0):
    x = jnp.concatenate([jnp.ones((len(x), 1)), x], axis=1)

    def step(_, w):
        p = nn.sigmoid(x @ w)
        hessian = (x * (p * (1 - p))[:, None]).T @ x + penalty * jnp.eye(w.size)
        return w - jnp.linalg.solve(hessian, (p - y) @ x + penalty * w)

    w = lax.fori_loop(0, steps, step, jnp.zeros(x.shape[1]))
    return w, jnp.mean((x @ w > 0) == y, dtype=float)

"""Small neural networks and other models."""

import numpy as np

from science.sizes import side


def relu(x):
    return np.maximum(x, 0)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis=-1):
    e = np.exp(x - x.max(axis=axis, keepdims=True))
    return e / e.sum(axis=axis, keepdims=True)


def convolve(images, filters):
    count, height, width, _ = images.shape
    size, _, _, channels = filters.shape
    height, width = height - size + 1, width - size + 1
    out = np.zeros((count, height, width, channels), dtype=images.dtype)
    for dy in range(size):
        for dx in range(size):
            out += images[:, dy : dy + height, dx : dx + width] @ filters[dy, dx]
    return out


def max_pool(x, size=2):
    n, h, w, c = x.shape
    return x.reshape(n, h // size, size, w // size, size, c).max(axis=(2, 4))


def classify_images(images, first, second, dense, bias):
    x = max_pool(relu(convolve(images, first)))
    x = max_pool(relu(convolve(x, second)))
    return softmax(x.reshape(len(x), -1) @ dense + bias)


def batch_norm(x, eps=1e-5):
    return (x - x.mean(axis=(0, 1, 2))) / np.sqrt(x.var(axis=(0, 1, 2)) + eps)


def residual_block(x, first, second):
    border = ((0, 0), (1, 1), (1, 1), (0, 0))
    y = relu(batch_norm(convolve(np.pad(x, border), first)))
    y = batch_norm(convolve(np.pad(y, border), second))
    return relu(x + y).mean(axis=(1, 2))


def train_perceptron(x, labels, w1, w2, epochs, rate=0.1):
    n = x.shape[0]
    b1, b2 = np.zeros(w1.shape[1]), np.zeros(w2.shape[1])
    losses = []
    for _ in range(epochs):
        hidden = relu(x @ w1 + b1)
        chances = softmax(hidden @ w2 + b2, axis=1)
        losses.append(-np.log(chances[np.arange(n), labels]).mean())
        chances[np.arange(n), labels] -= 1
        chances /= n
        back = chances @ w2.T
        back[hidden <= 0] = 0
        w2 -= rate * hidden.T @ chances
        b2 -= rate * chances.sum(0)
        w1 -= rate * x.T @ back
        b1 -= rate * back.sum(0)
    return np.array(losses), w1, w2


def attention(x, projection, heads):
    batch, length, width = x.shape
    q, k, v = [
        part.reshape(batch, length, heads, -1).transpose(0, 2, 1, 3)
        for part in np.split(x @ projection, 3, axis=-1)
    ]
    scores = q @ k.swapaxes(-1, -2) / (width // heads) ** 0.5
    causal = np.tril(np.ones((length, length), dtype=bool))
    mixed = softmax(np.where(causal, scores, -np.inf)) @ v
    y = x + mixed.transpose(0, 2, 1, 3).reshape(x.shape)
    return (y - y.mean(-1, keepdims=True)) / (y.std(-1, keepdims=True) + 1e-5)


def lstm(sequence, weights, bias):
    size = bias.size // 4
    h = np.zeros((sequence.shape[1], size), np.float32)
    c = np.zeros_like(h)
    for x in sequence:
        gates = np.hstack([x, h]) @ weights + bias
        keep, add, show = (sigmoid(gates[:, i * size : (i + 1) * size]) for i in range(3))
        c = keep * c + add * np.tanh(gates[:, -size:])
        h = show * np.tanh(c)
    return h


def logistic_regression(x, y, steps, penalty=1.0):
    """By Newton's method."""
    x = np.concatenate([np.ones((len(x), 1)), x], axis=1)
    w = np.zeros(x.shape[1])
    for _ in range(steps):
        p = sigmoid(x.dot(w))
        hessian = (x.T * (p * (1 - p))) @ x + penalty * np.eye(w.size)
        w -= np.linalg.solve(hessian, x.T @ (p - y) + penalty * w)
    return w, np.mean((x @ w > 0) == y)


def gaussian_mixture(x, means, rounds):
    k = len(means)
    variances, weights = np.ones_like(means), np.ones(k) / k
    for _ in range(rounds):
        gaps = x[:, None, :] - means
        logs = np.log(weights) - 0.5 * np.sum(gaps**2 / variances + np.log(2 * np.pi * variances), axis=2)
        shares = softmax(logs)
        totals = shares.sum(axis=0)
        means = shares.T @ x / totals[:, None]
        variances = np.einsum("nk,nkd->kd", shares, (x[:, None] - means) ** 2) / totals[:, None] + 1e-3
        weights = totals / len(x)
    return means, variances, weights, shares.argmax(axis=1)


def singles(rng, *shapes):
    return tuple(rng.normal(0, 0.2, shape).astype(np.float32) for shape in shapes)


CASES = {
    "convolutional network": (
        classify_images,
        lambda r, s: singles(r, (side(128, s), 26, 26, 3), (3, 3, 3, 8), (3, 3, 8, 16), (400, 10), 10),
    ),
    "residual block": (
        residual_block,
        lambda r, s: singles(r, (8, side(40, s, 2), side(40, s, 2), 32), (3, 3, 32, 32), (3, 3, 32, 32)),
    ),
    "perceptron training": (
        train_perceptron,
        lambda r, s: (
            r.normal(size=(side(2000, s), 40)),
            r.integers(0, 10, side(2000, s)),
            r.normal(0, 0.2, (40, 64)),
            r.normal(0, 0.2, (64, 10)),
            10,
        ),
    ),
    "attention": (attention, lambda r, s: (*singles(r, (8, side(256, s), 64), (64, 192)), 4)),
    "LSTM": (lstm, lambda r, s: singles(r, (side(150, s), 64, 32), (96, 256), 256)),
    "logistic regression": (
        logistic_regression,
        lambda r, s: (r.normal(size=(side(20000, s), 30)), r.random(side(20000, s)) < 0.5, 6),
    ),
    "Gaussian mixture": (
        gaussian_mixture,
        lambda r, s: (r.normal(size=(side(6000, s), 6)), r.normal(size=(5, 6)), 8),
    ),
}

"""Loop ports of `science.learning`."""

import math

import numpy as np
from anyjit import prange


def softmax_in_place(row):
    largest = row[0]
    for j in range(row.size):
        largest = max(largest, row[j])
    row[0] = total = np.exp(row[0] - largest)
    for j in range(1, row.size):
        row[j] = np.exp(row[j] - largest)
        total += row[j]
    for j in range(row.size):
        row[j] /= total


def convolve_and_pool(image, filters):
    """Gathers the patches, so that the convolution is one matrix product."""
    size, _, depth, channels = filters.shape
    height, width = image.shape[0] - size + 1, image.shape[1] - size + 1
    lines, run = image.reshape(image.shape[0], -1), size * depth
    patches = np.empty((height * width, size * run), np.float32)
    for y in range(height):
        for x in range(width):
            for dy in range(size):
                for k in range(run):
                    patches[y * width + x, dy * run + k] = lines[y + dy, x * depth + k]
    out = np.dot(patches, filters.reshape(size * run, channels))
    pooled = np.empty((height // 2, width // 2, channels), np.float32)
    for y in range(height // 2):
        for x in range(width // 2):
            top = 2 * (y * width + x)
            for c in range(channels):
                upper = max(out[top, c], out[top + 1, c])
                lower = max(out[top + width, c], out[top + width + 1, c])
                pooled[y, x, c] = max(upper, lower, np.float32(0))
    return pooled


def classify_images(images, first, second, dense, bias):
    features = np.empty((len(images), len(dense)), np.float32)
    for n in prange(len(images)):
        pooled = convolve_and_pool(convolve_and_pool(images[n], first), second).ravel()
        for k in range(pooled.size):
            features[n, k] = pooled[k]
    scores = np.dot(features, dense)
    for n in range(len(scores)):
        for k in range(bias.size):
            scores[n, k] += bias[k]
        softmax_in_place(scores[n])
    return scores


def descend(weights, bias, inputs, errors, rate):
    slope = np.dot(inputs.T, errors)
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            weights[i, j] -= rate * slope[i, j]
    for i in range(errors.shape[0]):
        for j in range(errors.shape[1]):
            bias[j] -= rate * errors[i, j]


def train_perceptron(x, labels, w1, w2, epochs, rate=0.1):
    n, width, classes = len(x), w1.shape[1], w2.shape[1]
    b1, b2 = np.zeros(width), np.zeros(classes)
    losses = np.empty(epochs)
    hidden, back, chances = np.empty((n, width)), np.empty((n, width)), np.empty((n, classes))
    for epoch in range(epochs):
        np.dot(x, w1, hidden)
        for i in prange(n):
            for j in range(width):
                hidden[i, j] = max(hidden[i, j] + b1[j], 0.0)
        np.dot(hidden, w2, chances)
        loss = 0.0
        for i in prange(n):
            for j in range(classes):
                chances[i, j] += b2[j]
            softmax_in_place(chances[i])
            loss -= math.log(chances[i, labels[i]])
            chances[i, labels[i]] -= 1
        losses[epoch] = loss / n
        np.dot(chances, w2.T, back)
        for i in prange(n):
            for j in range(width):
                back[i, j] = back[i, j] if hidden[i, j] > 0 else 0.0
        descend(w2, b2, hidden, chances, rate / n)
        descend(w1, b1, x, back, rate / n)
    return losses, w1, w2


def attend(projected, start, size):
    """One head over one sequence."""
    length, width = projected.shape[0], projected.shape[1] // 3
    q, k = np.empty((length, size), np.float32), np.empty((length, size), np.float32)
    v = np.empty((length, size), np.float32)
    scale = np.float32(1 / math.sqrt(size))
    for t in range(length):
        for d in range(size):
            q[t, d] = projected[t, start + d] * scale
            k[t, d] = projected[t, width + start + d]
            v[t, d] = projected[t, 2 * width + start + d]
    scores = np.dot(q, k.T)
    for t in range(length):
        softmax_in_place(scores[t, : t + 1])
        for later in range(t + 1, length):
            scores[t, later] = 0
    return np.dot(scores, v)


def standardise(row):
    mean = variance = np.float32(0)
    for d in range(row.size):
        mean += row[d]
    mean /= np.float32(row.size)
    for d in range(row.size):
        variance += (row[d] - mean) * (row[d] - mean)
    scale = np.float32(1 / (math.sqrt(variance / row.size) + 1e-5))
    for d in range(row.size):
        row[d] = (row[d] - mean) * scale


def attention(x, projection, heads):
    batch, length, width = x.shape
    size = width // heads
    projected = np.dot(x.reshape(batch * length, width), projection).reshape(batch, length, 3 * width)
    y = np.empty_like(x)
    for b in prange(batch):
        for head in range(heads):
            mixed = attend(projected[b], head * size, size)
            for t in range(length):
                for d in range(size):
                    y[b, t, head * size + d] = x[b, t, head * size + d] + mixed[t, d]
        for t in range(length):
            standardise(y[b, t])
    return y


def logistic_regression(x, y, steps, penalty=1.0):
    n, m = x.shape[0], x.shape[1] + 1
    design, weighted = np.empty((n, m)), np.empty((n, m))
    for i in prange(n):
        design[i, 0] = 1.0
        for j in range(m - 1):
            design[i, j + 1] = x[i, j]
    w, errors = np.zeros(m), np.empty(n)
    for _ in range(steps):
        for i in prange(n):
            score = 0.0
            for j in range(m):
                score += design[i, j] * w[j]
            p = 1 / (1 + math.exp(-score))
            errors[i] = p - y[i]
            for j in range(m):
                weighted[i, j] = design[i, j] * (p * (1 - p))
        hessian, slope = np.dot(weighted.T, design), np.dot(errors, design)
        for j in range(m):
            hessian[j, j] += penalty
            slope[j] += penalty * w[j]
        change = np.linalg.solve(hessian, slope)
        for j in range(m):
            w[j] -= change[j]
    scores, right = np.dot(design, w), 0
    for i in range(n):
        right += (scores[i] > 0) == y[i]
    return w, right / n

"""Prices options on a Dask cluster of local processes, where each worker offloads to its own device.

Run it as `python examples/cluster.py [SELECTOR]`. It needs `dask` and `distributed`.
"""

import collections
import math
import os
import sys

import numpy as np
from anyjit import device_context, njit, prange
from dask.distributed import Client, LocalCluster

RATE, VOLATILITY = 0.02, 0.3


def normal_cdf(x):
    return 0.5 + 0.5 * math.erf(x / math.sqrt(2))


@njit(parallel=True)
def total_price(spots, strike, years):
    """It goes to the workers with its source, its helper's and the constants that they read."""
    total = 0.0
    for i in prange(len(spots)):
        spread = VOLATILITY * math.sqrt(years)
        d = (math.log(spots[i] / strike) + RATE * years) / spread + spread / 2
        total += spots[i] * normal_cdf(d) - strike * math.exp(-RATE * years) * normal_cdf(d - spread)
    return total


def price_on_device(spots, selector):
    # A context belongs to one thread of one process, so the task enters it, not the client.
    with device_context(selector) as context:
        total = total_price(spots, 100.0, 1.5)
    return total, (os.getpid(), context.device.selector), context.kernel_launches


def main(selector="gpu,opencl,host"):
    chunks = np.random.default_rng(0).uniform(50, 150, (8, 10_000))
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        workers = list(client.nthreads())
        tasks = [
            client.submit(price_on_device, chunk, selector, workers=[workers[at % len(workers)]])
            for at, chunk in enumerate(chunks)
        ]
        results = client.gather(tasks)

    launches = collections.Counter()
    for _, worker, count in results:
        launches[worker] += count
    for (process, device), count in launches.items():
        print(f"process {process} on {device} launched {count} kernels")
    total = sum(result[0] for result in results)
    np.testing.assert_allclose(total, total_price.py_func(chunks.ravel(), 100.0, 1.5))
    print(f"the total price is {total:,.2f}, as in plain Python")


if __name__ == "__main__":
    main(*sys.argv[1:])

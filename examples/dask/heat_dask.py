"""Runs a stencil and an elementwise kernel on Dask's worker processes, and checks the answer.

A kernel pickles with its module, so Dask sends it like any other argument. The workers need the
`tilewright` package, but neither the kernel files nor a C++ compiler.
"""

import argparse
import sys
import time
from pathlib import Path

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster, wait

import tilewright as tw

KERNEL_FILES = Path(__file__).resolve().parent.parent / "kernel_files"


def spread(block: np.ndarray, heat: tw.Kernel, steps: int) -> np.ndarray:
    """The block after some steps. Dask may share its input with other tasks, so that is kept."""
    buffers = (np.empty_like(block), np.empty_like(block))
    for step in range(steps):
        heat(block, buffers[step % 2])
        block = buffers[step % 2]
    return block


def activate(block: np.ndarray, swish: tw.Kernel) -> np.ndarray:
    result = np.empty_like(block)
    swish(block, 1.5, result)
    return result


def on_dask(plate: da.Array, heat: tw.Kernel, swish: tw.Kernel, steps: int) -> da.Array:
    # Heat moves a row at each step, so a halo of `steps` rows lets a block run them all alone.
    hot = plate.map_overlap(
        spread, depth={0: steps, 1: 0}, boundary="none", meta=plate, heat=heat, steps=steps
    )
    return hot.map_blocks(activate, meta=plate, swish=swish)


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=count, default=8192)
    parser.add_argument("--columns", type=count, default=1024)
    parser.add_argument("--steps", type=count, default=128)
    parser.add_argument("--blocks", type=count, default=4)
    parser.add_argument("--workers", type=count, default=2)
    given = parser.parse_args()
    if given.rows // given.blocks < given.steps:
        parser.error("each block needs at least as many rows as there are steps")

    # Dask shares out the cores, so each call keeps to one.
    heat = tw.load(KERNEL_FILES / "heat.cpp").heat.with_options(threads=1)
    swish = tw.load(KERNEL_FILES / "swish.cpp").swish.with_options(threads=1)
    values = np.random.default_rng(0).standard_normal((given.rows, given.columns), np.float32)

    activate(spread(values, heat, 1), swish)  # Compiles both.
    start = time.perf_counter()
    expected = activate(spread(values, heat, given.steps), swish)
    print(f"{given.steps} steps on a {given.rows} x {given.columns} plate")
    print(f"  this process  {1e3 * (time.perf_counter() - start):8.1f} ms")

    # Everything listens on this machine's loopback alone.
    cluster = LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster) as client:
        times = []
        for workers in sorted({1, given.workers}):
            cluster.scale(workers)
            client.wait_for_workers(workers)
            parts = np.array_split(values, given.blocks)
            sent = client.scatter(parts, hash=False)
            plate = da.concatenate(
                [da.from_delayed(f, p.shape, p.dtype) for f, p in zip(sent, parts, strict=True)]
            )
            wait(on_dask(plate, heat, swish, 1).persist())  # Each worker imports and compiles.
            start = time.perf_counter()
            result = on_dask(plate, heat, swish, given.steps).persist()
            wait(result)
            times.append(time.perf_counter() - start)
            if not np.array_equal(result.compute(), expected):
                print(f"WRONG: {workers} workers differ from one process")
                return 1
            label = "1 worker" if workers == 1 else f"{workers} workers"
            gain = f"   {times[0] / times[-1]:.2f} times as fast as one" if workers > 1 else ""
            print(f"  {label:12}  {1e3 * times[-1]:8.1f} ms{gain}")
    print("The workers agree exactly with one process")
    return 0


if __name__ == "__main__":
    sys.exit(main())

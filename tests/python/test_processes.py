"""Threads, other processes, and other runtimes in this one."""

import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import unittest
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import EXAMPLES, PackageTest, assert_close, random, swish_of

import tilewright as tw


def apply(swish: tw.Kernel, x: np.ndarray) -> np.ndarray:
    y = np.empty_like(x)
    swish(x, 1.5, y)
    return y


class Processes(PackageTest):
    def output_of(self, script: str, **variables: str) -> str:
        command = [sys.executable, "-B", "-c", f"import tilewright as tw, numpy as np\n{script}"]
        result = subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, timeout=300
        )
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def test_a_call_releases_the_gil(self) -> None:
        matmul, a = tw.kernels.matmul().with_options(threads=1), np.ones((1024, 1024), np.float32)

        def is_seen_half_done() -> bool:
            y = np.zeros_like(a)
            thread = threading.Thread(target=matmul, args=(a, a, y))
            thread.start()
            while y[0, 0] == 0 and thread.is_alive():
                pass
            is_unfinished = bool(y[-1, -1] == 0)
            thread.join()
            return is_unfinished

        # On a busy machine, this thread may miss a call.
        self.assertTrue(any(is_seen_half_done() for _ in range(100)))

    def test_threads_share_a_kernel(self) -> None:
        inputs = [random(200 + i, 30 + i % 3) for i in range(24)]
        with ThreadPoolExecutor(4) as pool:
            for x, y in zip(inputs, pool.map(lambda x: apply(self.swish, x), inputs), strict=True):
                assert_close(y, swish_of(x, 1.5))

    def test_a_daemon_thread_may_be_calling_at_exit(self) -> None:
        self.output_of(
            "import threading, time\n"
            "x = np.ones((64, 64), np.float32); softmax = tw.kernels.softmax(); softmax(x, x)\n"
            "def calls():\n    while True: softmax(x, x)\n"
            "threading.Thread(target=calls, daemon=True).start(); time.sleep(0.05)"
        )

    def test_after_fork_and_spawn(self) -> None:
        apply(self.swish, random(2048, 512))  # Enough to start this process's workers.
        for number, method in enumerate(("fork", "spawn")):
            x = random(1500, 300 + number)
            with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
                assert_close(pool.submit(apply, self.swish, x).result(300), swish_of(x, 1.5))
                with self.refused("dtype-mismatch"):
                    pool.submit(apply, self.swish, np.ones((1, 1))).result(300)

    def test_a_pickle_needs_neither_the_file_nor_a_compiler(self) -> None:
        Path("gone.cpp").write_text((EXAMPLES / "softmax.cpp").read_text())
        module = tw.load("gone.cpp")
        tuned = module.softmax.with_settings(rows=3).with_options(target="cayman")
        Path("sent").write_bytes(pickle.dumps((module, tuned, tw.kernels.softmax(axis=0))))
        Path("gone.cpp").unlink()
        printed = self.output_of(
            "import pickle; module, tuned, library = pickle.load(open('sent', 'rb'))\n"
            "x = np.zeros((4, 2), np.float32); y = x.copy()\n"
            "for kernel in (module.softmax, library, tuned): kernel(x, y); print(y[3, 1])\n"
            "print('cayman' in tuned.dump('plan', x, y), '3, 2]' in tuned.dump('graph', x, y))",
            CXX="no-such-compiler",
            TILEWRIGHT_CACHE="off",
        )
        self.assertEqual(printed.split(), ["0.5", "0.25", "0.5", "True", "True"])

    def test_a_pickle_of_another_version_is_refused(self) -> None:
        stamp = f"/1 {tw.__version__}".encode()
        with self.refused("bad-file", "was built for Tilewright '9"):
            pickle.loads(pickle.dumps(self.swish).replace(stamp, b"/1 9" + stamp[4:]))

    def test_processes_share_the_cache_and_keep_to_their_cores(self) -> None:
        script = (
            "import os; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})\n"
            "x = np.ones((512, 512), np.float32)\n"
            "figures = tw.kernels.softmax().bench(x, x.copy(), seconds=0.01).figures\n"
            "print(figures['code_source'], figures['threads'])"
        )
        printed = [self.output_of(script, XDG_CACHE_HOME=os.getcwd()) for _ in range(2)]
        self.assertEqual(printed, ["compiler 1\n", "disk 1\n"])

    def test_beside_numba(self) -> None:
        import numba

        def doubled(x: np.ndarray) -> np.ndarray:
            return 2 * x

        # Each compiles with its own LLVM, and runs on its own threads, before and after the other.
        for columns, parallel in ((301, True), (302, False)):
            x = random(2048, columns)
            twice = numba.njit(doubled, parallel=parallel)(x)
            assert_close(apply(self.swish, twice), swish_of(2 * x, 1.5))


if __name__ == "__main__":
    unittest.main()

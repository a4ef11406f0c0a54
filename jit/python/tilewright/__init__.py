"""Tilewright's kernels, called on NumPy, PyTorch and other DLPack arrays with no copy.

>>> swish = tilewright.load("swish.cpp").swish
>>> swish(x, 1.5, y)
"""

from tilewright import _core, kernels
from tilewright._errors import Error
from tilewright._kernel import Kernel, Parameter
from tilewright._module import Module, compile, load
from tilewright._results import Benchmark, Comparison, Report
from tilewright._torch import torch_op

__version__: str = _core.version
__all__ = [
    "Benchmark",
    "Comparison",
    "Error",
    "Kernel",
    "Module",
    "Parameter",
    "Report",
    "compile",
    "kernels",
    "load",
    "torch_op",
]

"""The arguments that the extension does not read by itself. It calls these."""

import numbers
import sys
from typing import Any

from tilewright._errors import Error


def lendable(value: Any, is_written: bool, place: str) -> Any:
    """An object with DLPack for the same memory. `place` starts the message of an error."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return value
    if not value.is_cpu:
        raise Error("bad-argument", f"{place} is on {value.device}. Move it with cpu()")
    if value.layout != torch.strided or value.is_nested:
        raise Error("bad-argument", f"{place} is sparse or nested. Make it a dense tensor")
    if value.is_neg():
        raise Error("bad-argument", f"{place} is a negated view. Pass its resolve_neg()")
    if is_written:
        if value.requires_grad and torch.is_grad_enabled():
            raise Error(
                "bad-destination",
                f"{place} is an output that requires a gradient, and autograd would not see it "
                "change. Use torch_op, or call under torch.no_grad()",
            )
        # So that autograd notices if it had saved the old values.
        if not value.is_inference():
            torch.autograd.graph.increment_version(value)
    return torch.utils.dlpack.to_dlpack(value.detach())


def plain_number(value: Any) -> int | float | None:
    """The value of a NumPy scalar, an array with no dimensions, or another real number."""
    if getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, int):
        return value
    return float(value) if isinstance(value, numbers.Real) else None

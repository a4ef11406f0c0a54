"""A kernel as a PyTorch operator."""

import hashlib
import itertools
import pickle
from collections.abc import Callable, Sequence
from typing import Any

from tilewright._errors import Error
from tilewright._kernel import Kernel, Parameter

_numbers = itertools.count()


def _schema(inputs: Sequence[Parameter], results: int) -> str:
    def type_of(number: int, parameter: Parameter) -> str:
        if parameter.kind != "Scalar":
            return "Tensor" if parameter.kind == "In" else f"Tensor(a{number}!)"
        if parameter.dtype.startswith("bool"):
            return "bool"
        return "SymInt" if parameter.dtype[0] in "iu" else "float"

    # A C++ name may be a keyword of Python's, which PyTorch puts into the code that it generates.
    listed = ", ".join(f"{type_of(i, parameter)} arg{i}" for i, parameter in enumerate(inputs))
    return f"({listed}) -> " + (
        "Tensor" if results == 1 else f"({', '.join(['Tensor'] * results)})"
    )


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def _default_name(kernel: Kernel) -> str:
    # torch.compile keeps graphs on disk by operators' names, so another kernel gets another name.
    digest = hashlib.sha256(pickle.dumps(kernel)).hexdigest()[:8]
    stem = "".join(c if c.isascii() and c.isalnum() else "_" for c in kernel.name)
    return f"tilewright::kernel_{stem}_{digest}_{next(_numbers)}"


def _register_backward(op: Any, backward: Callable[..., Any], inputs: Sequence[Parameter]) -> None:
    tensors = [i for i, parameter in enumerate(inputs) if parameter.kind != "Scalar"]
    count = len(inputs)

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.save_for_backward(*(inputs[i] for i in tensors))
        ctx.numbers = {i: value for i, value in enumerate(inputs) if i not in tensors}

    def gradients(ctx: Any, *of_outputs: Any) -> tuple[Any, ...]:
        given = ctx.numbers | dict(zip(tensors, ctx.saved_tensors, strict=True))
        found = _as_tuple(backward(*of_outputs, *(given[i] for i in range(count))))
        if len(found) == count:
            return found
        if len(found) != len(tensors):
            raise Error(
                "bad-argument",
                f"backward gave {len(found)} gradients, for {len(tensors)} tensor inputs",
            )
        by_position = dict(zip(tensors, found, strict=True))
        return tuple(by_position.get(i) for i in range(count))

    op.register_autograd(gradients, setup_context=setup_context)


def torch_op(
    kernel: Kernel,
    outputs: Callable[..., Any] | None = None,
    backward: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
) -> Any:
    """Makes a `torch.library` custom operator, which takes every parameter but the `Out` ones.

    `outputs(*inputs)` returns a new tensor for each `Out`, which the operator fills and returns.
    It is also given fake tensors, so it may look at shapes and types but not at values.
    `backward(*output_gradients, *inputs)` returns a gradient, or None, for each tensor input.
    `name` is the operator's, as "namespace::name".
    """
    import torch

    kinds = [parameter.kind for parameter in kernel.parameters]
    inputs = [parameter for parameter in kernel.parameters if parameter.kind != "Out"]
    results = kinds.count("Out")

    def allocate(*given: Any) -> tuple[Any, ...]:
        made = _as_tuple(outputs(*given)) if outputs else ()
        if len(made) != results:
            raise Error(
                "bad-argument",
                f"`outputs` gave {len(made)} tensors, and '{kernel.name}' has {results} Out",
            )
        return made

    def returned(made: tuple[Any, ...]) -> Any:
        return made if results > 1 else next(iter(made), None)

    def run(*given: Any) -> Any:
        made = allocate(*given)
        next_input, next_output = iter(given), iter(made)
        kernel(*(next(next_output if kind == "Out" else next_input) for kind in kinds))
        return returned(made)

    if results and not outputs:
        raise Error("bad-argument", f"give `outputs`, to make what '{kernel.name}' writes")
    mutated = [f"arg{i}" for i, parameter in enumerate(inputs) if parameter.kind == "InOut"]
    if backward and mutated:
        raise Error("bad-argument", "PyTorch allows no backward for a kernel that has an InOut")
    op = torch.library.custom_op(
        name or _default_name(kernel), run, mutates_args=mutated, schema=_schema(inputs, results)
    )
    op.register_fake(lambda *given: returned(allocate(*given)))
    if backward:
        _register_backward(op, backward, inputs)
    return op

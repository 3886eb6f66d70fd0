"""PyTorch's tensors. `backward` on a copy goes on through the graph that made the original."""

from typing import Any

import torch

from grader.core.values.kinds import Kind, add

_HOOK = "_grader_backward"


def _parts(tensor: Any) -> list[Any]:
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype)
    data = flat.copy_(tensor.detach().to_dense().flatten()).view(torch.uint8).numpy().tobytes()
    if tensor.grad_fn is not None and _HOOK not in vars(tensor):
        # The edge, because a method of the tensor itself would keep the tensor alive.
        vars(tensor)[_HOOK] = _Backward(torch.autograd.graph.get_gradient_edge(tensor))
    gradient = tensor.grad if tensor.is_leaf else None
    is_parameter = isinstance(tensor, torch.nn.Parameter)
    form = [tensor.dtype, tuple(tensor.shape), tensor.requires_grad, is_parameter]
    return [data, *form, gradient, vars(tensor).get(_HOOK)]


class _Backward:
    def __init__(self, edge: Any):
        self._edge = edge

    def __call__(self, gradient: Any) -> None:
        torch.autograd.backward([self._edge], [gradient], retain_graph=True)

    def __reduce__(self) -> Any:
        raise TypeError("a graph stays in its process")


def _build(
    data: bytes, dtype: Any, shape: Any, tracked: bool, is_parameter: bool, gradient: Any, back: Any
) -> Any:
    raw = bytearray(memoryview(data))
    flat = (
        torch.frombuffer(raw, dtype=torch.uint8).view(dtype) if raw else torch.empty(0, dtype=dtype)
    )
    tensor = flat.reshape(shape).clone().requires_grad_(tracked)
    if is_parameter:
        tensor = torch.nn.Parameter(tensor, tracked)
    if back is not None:
        with torch.enable_grad():
            tensor = tensor.clone()
        tensor.register_hook(lambda gradient: back(gradient.detach()) and None)
        vars(tensor)[_HOOK] = back
    elif gradient is not None:
        tensor.grad = gradient
    return tensor


def _refill(old: Any, new: Any) -> None:
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        old.data = new.data
    elif not torch.equal(old, new):
        old.data.copy_(new.data)
    if old.is_leaf:
        old.requires_grad_(new.requires_grad).grad = new.grad


def _dtype(name: str) -> Any:
    if not isinstance(dtype := vars(torch)[name], torch.dtype):
        raise ValueError("not a dtype")
    return dtype


add(
    Kind("torch.Tensor", (torch.Tensor, torch.nn.Parameter), _parts, _build, _refill),
    Kind("torch.Size", (torch.Size,), iter, lambda *sides: torch.Size(sides)),
    Kind("torch.dtype", (torch.dtype,), lambda dtype: [str(dtype).partition(".")[2]], _dtype),
    Kind("torch.device", (torch.device,), lambda device: [str(device)], torch.device),
)

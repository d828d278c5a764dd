"""Choosing where to compute."""

import torch

from annotation.errors import InputError


def choose_device(name: str | None) -> torch.device:
    """The named device, or else a GPU when there is one."""
    if name is None:
        available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
        return torch.device(next(kind for kind, present in available.items() if present))
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"PyTorch cannot use the device {name!r}", fix="Try cpu, cuda, cuda:1 or mps.") from None
    return device


def random_state(device: torch.device) -> torch.Tensor:
    """The state of the generator that draws dropout on this device."""
    if device.type == "cpu":
        return torch.get_rng_state()
    state: torch.Tensor = torch.get_device_module(device).get_rng_state(device)
    return state


def restore_random_state(device: torch.device, state: torch.Tensor) -> None:
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        torch.get_device_module(device).set_rng_state(state, device)

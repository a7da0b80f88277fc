"""The device to train on, and the other processes that `torchrun` may have started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from llvmlite.binding import get_host_cpu_features
from torch import distributed, nn

from edgeq.errors import EdgeqError


def checked_device(name: str) -> torch.device:
    """Under torchrun, each process takes the accelerator of its local rank."""
    try:
        device = torch.device(str(name).lower())
        if device.type != "cpu" and device.index is None and "LOCAL_RANK" in os.environ:
            device = torch.device(device.type, int(os.environ["LOCAL_RANK"]))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).strip().splitlines()[0].split(". ")[0]
        raise EdgeqError(
            f"PyTorch cannot use the device {name!r}: {cause}. Use --device cpu, or install a "
            "build of PyTorch for that device."
        ) from None
    return device


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    def fast_dtype(self) -> torch.dtype:
        """bfloat16 where the device has instructions for it. Elsewhere float32 is faster."""
        if self.device.type == "cuda":
            has_it = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            has_it = self.device.type == "cpu" and get_host_cpu_features().get("avx512bf16", False)
        return torch.bfloat16 if has_it else torch.float32

    def together(self, module: nn.Module) -> nn.Module:
        """The module, with its gradients averaged over the processes."""
        return module if self.size == 1 else nn.parallel.DistributedDataParallel(module)

    def from_first(self, data: bytes) -> bytes:
        """The first process's bytes. They travel as a tensor, so nothing is unpickled."""
        if self.size == 1:
            return data
        size = torch.tensor([len(data)], device=self.device)
        distributed.broadcast(size, 0)
        if not size.item():
            return b""
        own = bytearray(data) if self.rank == 0 else bytearray(int(size.item()))
        buffer = torch.frombuffer(own, dtype=torch.uint8).to(self.device)
        distributed.broadcast(buffer, 0)
        return buffer.numpy(force=True).tobytes()


@contextmanager
def joined(device: torch.device) -> Iterator[ProcessGroup]:
    """Joins the processes that torchrun's variables describe, unless the caller already has."""
    must_join = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized()
    if must_join:
        if device.type == "cuda":
            torch.cuda.set_device(device)
        try:
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        except (ValueError, RuntimeError) as error:
            raise EdgeqError(
                f"WORLD_SIZE asks for several processes, and joining them failed: {error}. Start "
                "them with torchrun, or unset WORLD_SIZE."
            ) from None
    try:
        if distributed.is_available() and distributed.is_initialized():
            yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
        else:
            yield ProcessGroup(device)
    finally:
        if must_join:
            distributed.destroy_process_group()

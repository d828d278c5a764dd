"""Models and checkpoints as safetensors files with JSON inside, so that loading one runs no code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from annotation.errors import InputError
from annotation.files.atomic import atomic_file

FORMAT = 1


def save_tensors(path: Path, tensors: Mapping[str, Tensor], facts: Mapping[str, Any]) -> None:
    # Copies, because a GRU's weights share one buffer on a GPU, which safetensors refuses.
    copies = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    with atomic_file(path) as partial:
        partial.write_bytes(save(copies, {"corpus-builder": json.dumps({"format": FORMAT, **facts})}))


@contextmanager
def reading(path: Path) -> Iterator[tuple[dict[str, Tensor], dict[str, Any]]]:
    """A file's tensors and facts. If the block finds that they do not fit, the user is told that it is damaged."""
    try:
        with safe_open(path, "pt") as file:
            facts = json.loads(file.metadata()["corpus-builder"])
            names = file.keys()
            tensors = {name: file.get_tensor(name).clone() for name in names}  # Windows cannot replace a mapped file
        if facts["format"] > FORMAT:
            raise InputError("a newer version wrote this file", file=path, fix="Upgrade corpus-builder.")
        yield tensors, facts
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = "this file is damaged, or `baseline train` did not write it"
        raise InputError(cause, file=path, fix="Copy it again, or train into a new folder.") from error

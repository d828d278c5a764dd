"""Everything that needs PyTorch. Importing any of it without the extra says how to install that."""

from annotation.errors import import_extra

for _module in ("torch", "safetensors"):
    import_extra(_module, "baselines")

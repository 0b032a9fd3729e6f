"""Networks to and from plain PyTorch: modules, state dicts and checkpoints. Lightning is not imported."""

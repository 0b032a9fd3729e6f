"""Training in PyTorch Lightning. Nothing else in the package imports torch when it loads."""

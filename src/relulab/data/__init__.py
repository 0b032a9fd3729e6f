"""Tables of measurements: reading them, splitting their rows and scaling their columns."""

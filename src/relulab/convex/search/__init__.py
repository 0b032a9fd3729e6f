"""Searches for the unit neuron φ with the largest value ‖Θᵀφ‖, and upper bounds on that value."""

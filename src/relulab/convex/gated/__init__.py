"""The convex problem of a gated network: multiple kernel learning over its masking kernels."""

"""A bundle that checks and times hc on a machine with a GPU. See docs/gpu-testing.md."""

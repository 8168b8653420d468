"""Real processes on loopback, for the end-to-end tests and the benchmark."""

"""Measurements, outside the pass/fail suite."""

"""Probes, and the influence that they measure."""

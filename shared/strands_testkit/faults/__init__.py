"""Faults: the mistakes that a model or a provider can make, and how to inject one into a run."""

"""The mistakes that a model or a provider can make, and how one is put into a run."""

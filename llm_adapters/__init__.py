"""Language models: the deep providers and the local model."""

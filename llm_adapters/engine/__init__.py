"""One decoder on torch, shared by the local chat model and CLaRa."""

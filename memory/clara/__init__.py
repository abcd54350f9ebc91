"""Apple's CLaRa: memories as latent tokens. Importing this loads torch."""

from memory.clara.model import Clara, Compressed

__all__ = ["Clara", "Compressed"]

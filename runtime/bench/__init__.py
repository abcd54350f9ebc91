"""Measures a server from outside, as callers hear it."""

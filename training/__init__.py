"""The data and the command that make the adapters. It is not shipped."""

"""The conversation, its wire protocols, the HTTP API and the command line."""

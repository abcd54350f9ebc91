"""A backup is a folder: the store as one SQLite file, whatever it ran on, and a manifest that vouches for it."""

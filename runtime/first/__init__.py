"""The first response: what the local side says at once, and the checks that keep it true."""

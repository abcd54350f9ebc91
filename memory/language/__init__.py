"""The learned readers: what a turn asks for, what it states, what that changes, and what answers a question."""

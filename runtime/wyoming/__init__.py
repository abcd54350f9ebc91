"""Wyoming, for Home Assistant: a conversation agent, a recogniser and a voice."""

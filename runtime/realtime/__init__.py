"""The OpenAI Realtime protocol, as a translator around the conversation."""

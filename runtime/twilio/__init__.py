"""Twilio Media Streams, as a translator around the conversation."""

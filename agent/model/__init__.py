"""The chat model's client, and what is done to every request and answer."""

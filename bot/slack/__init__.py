"""Slack's Web API, its payloads, and the blocks that messages and cards are made of."""

"""Learns people's preferences, recalls them for prompts, and applies them to drafts."""

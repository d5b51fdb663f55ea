"""Meetings: their card, their form, and booking them."""

"""Sorting an incoming mail, and drafting a reply or a nudge."""

"""Connecting and disconnecting mailboxes."""

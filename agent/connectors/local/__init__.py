"""A mailbox and a calendar in files on this machine."""

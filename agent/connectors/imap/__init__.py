"""Mailboxes that are read over IMAP and send over SMTP."""

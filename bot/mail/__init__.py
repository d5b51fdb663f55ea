"""Taking mail in, showing it on cards, sending it, and keeping the mailbox in step."""

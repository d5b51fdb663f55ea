"""Reading a mail's attachments as text and pictures for a model."""

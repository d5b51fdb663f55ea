"""What people ask of their inbox in a DM or a mention."""

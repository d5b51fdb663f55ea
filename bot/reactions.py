"""What follows each event, in order."""

"""What waits for a person: Home, `/inbox`, digests, quiet hours, snoozing and reminders."""

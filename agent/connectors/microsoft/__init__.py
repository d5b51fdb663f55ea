"""Microsoft 365 mail and calendars, through Graph."""

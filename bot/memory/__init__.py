"""Learning from what people change, and `/memory`."""

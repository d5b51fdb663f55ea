"""The index of past mail: keeping it up to date, and the owner's say over it."""

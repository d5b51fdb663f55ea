"""The index of past mail: filling it, and finding the exchanges that may hold an answer."""

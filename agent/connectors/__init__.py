"""Mail and calendar providers, with a folder for each."""

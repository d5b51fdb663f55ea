"""Settings and countersign.yml, and what is built straight from them."""

"""What our agents share: the tools that stop at a person, and the middleware around the model."""

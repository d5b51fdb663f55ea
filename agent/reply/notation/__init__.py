"""The ways of writing each kind of figure. Every repeat in a pattern is bounded, so a search takes linear time."""

"""From a graph's interrupt to a card, a decision and an action that is carried out once."""

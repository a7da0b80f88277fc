"""`edgeq train`: designs a network for the data and the budget, and trains it."""

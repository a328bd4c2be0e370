"""Losses, populations, and the risk, optimum and constants of a learning problem."""

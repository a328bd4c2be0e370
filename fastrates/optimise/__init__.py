"""Batched minimisation over a ball. Nothing here knows about learning."""

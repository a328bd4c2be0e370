"""A study: its config, runner and store, and the verdicts and rates drawn from its trials."""

"""What is measured on a batch of samples: the ERM and the worst gap."""

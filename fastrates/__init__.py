"""Put learning bounds on trial."""

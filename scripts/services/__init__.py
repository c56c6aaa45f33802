"""Real servers on loopback. Each module fetches one, starts it, runs a command against it and stops it."""

"""What changed between the rules of two runs."""

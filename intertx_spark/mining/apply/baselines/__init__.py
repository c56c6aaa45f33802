"""Baselines: how often a rule's consequent would hold where it fired, judged from the circumstances alone."""

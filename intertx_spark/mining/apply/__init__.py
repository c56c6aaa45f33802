"""Applying existing rules to data: evaluation and prediction."""

"""Saves and opens results: the manifest, the commit protocol and the lock. No other package writes a result."""

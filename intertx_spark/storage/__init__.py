"""Results on disk: the manifest, the commit and the lock. Nothing else writes a result."""

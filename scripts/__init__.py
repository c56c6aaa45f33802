"""Tools for a checkout: its Java, the archive for clusters, a practice cluster and the options page."""

"""Tools for running on a cluster: the archive, a practice cluster, and the check of one on the other."""

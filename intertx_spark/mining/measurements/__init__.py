"""Items from measurements: one value for each transaction, then its bin or its change."""

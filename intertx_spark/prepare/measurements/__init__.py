"""Items from readings: one value for each transaction, then a bin or a move."""

"""The miner: NumPy and Numba over blocks of transactions, in memory or on executors. It imports no Spark."""

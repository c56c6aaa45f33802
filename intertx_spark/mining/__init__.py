"""The miner. It is NumPy and kernels over a bag of blocks, wherever those are kept, and imports no Spark."""

"""Where the miner meets Spark: rows to blocks, tasks over blocks, and Arrow to DataFrames. Only here are RDDs used."""

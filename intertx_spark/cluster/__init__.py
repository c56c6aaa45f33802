"""The Spark side of the miner: it loads rows, runs tasks over blocks and builds DataFrames."""

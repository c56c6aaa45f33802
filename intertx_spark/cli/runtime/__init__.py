"""The process that a command runs in: its Java, its Spark session and its signals."""

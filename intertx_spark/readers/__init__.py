"""From files, tables and frames to one Spark frame with typed columns."""

"""From files and tables to rows of series, position and items, in Spark SQL."""

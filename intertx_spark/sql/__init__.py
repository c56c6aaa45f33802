"""Writing Spark SQL safely, and running it in a chosen time zone or with chosen settings."""

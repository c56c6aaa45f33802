"""Files and folders, on the local disk or on any file system that Spark knows."""

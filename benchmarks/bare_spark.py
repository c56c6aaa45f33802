"""The least that a PySpark job can do: read a CSV file, pass it through Python as Arrow, and write Parquet."""

import argparse
import os
import sys

from pyspark.sql import SparkSession


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("--output", required=True)
    arguments = parser.parse_args()
    os.environ["PYSPARK_PYTHON"] = sys.executable
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false").getOrCreate()
    rows = spark.read.csv(arguments.input, header=True)
    rows.mapInArrow(lambda batches: batches, rows.schema).write.parquet(arguments.output)
    spark.stop()


if __name__ == "__main__":
    main()

import uuid
from contextlib import contextmanager


@contextmanager
def mounted(spark, folder):
    """The root of a viewfs whose /data is that local folder: a Hadoop file system that needs no server."""
    table = f"t{uuid.uuid4().hex}"
    setting = f"fs.viewfs.mounttable.{table}.link./data"
    spark.conf.set(setting, folder.as_uri())
    try:
        yield f"viewfs://{table}"
    finally:
        spark.conf.unset(setting)

"""moto's S3 server with one bucket, and the `hadoop-aws` that matches this PySpark's Hadoop."""

import http.client
import re
import subprocess
import sys
import time
import venv
from pathlib import Path

from scripts.services.running import class_path, run_against, spark_jar, write_site
from scripts.standalone import HOST

REQUIREMENTS = ["moto[s3]==5.*", "flask", "flask-cors"]  # moto[server] would bring every other service's too
ENVIRONMENT = Path(__file__).resolve().parents[2] / ".venv-s3"
BUCKET = "lake"
_START_SECONDS = 90


def _serve(log: Path) -> int:
    """Returns the server's port."""
    if not (ENVIRONMENT / "bin/moto_server").exists():
        venv.create(ENVIRONMENT, clear=True, symlinks=True, with_pip=True)
        subprocess.run([ENVIRONMENT / "bin/pip", "install", "--quiet", "--no-compile", *REQUIREMENTS], check=True)
    with log.open("w") as sink:
        server = subprocess.Popen([ENVIRONMENT / "bin/moto_server", "-H", HOST, "-p", "0"], stdout=sink, stderr=sink)
    deadline = time.monotonic() + _START_SECONDS
    while not (running := re.search(rf"Running on http://{HOST}:(\d+)\s", log.read_text())):
        if server.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"{log.read_text()}The S3 server did not start.")
        time.sleep(0.2)
    return int(running[1])


def start(folder: Path) -> dict[str, str]:
    hadoop = spark_jar("hadoop-client-api").stem.rpartition("-")[2]
    jars = class_path(f"org.apache.hadoop:hadoop-aws:{hadoop}", folder)
    port = _serve(folder / "moto.log")
    connection = http.client.HTTPConnection(HOST, port)
    connection.request("PUT", f"/{BUCKET}")
    if (answer := connection.getresponse()).status != http.client.OK:
        sys.exit(f"The bucket was not made: {answer.read().decode()}")
    settings = {
        "fs.s3a.endpoint": f"http://{HOST}:{port}",
        "fs.s3a.endpoint.region": "us-east-1",
        "fs.s3a.path.style.access": "true",
        "fs.s3a.connection.ssl.enabled": "false",
        # The default providers would go on to ask a cloud's metadata address.
        "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "fs.s3a.access.key": "dummy",
        "fs.s3a.secret.key": "dummy",
        "hadoop.tmp.dir": str(folder / "buffers"),
    }
    return write_site(folder, "core", settings) | {
        "SPARK_DIST_CLASSPATH": jars,
        "AWS_EC2_METADATA_DISABLED": "true",
        "INTERTX_SERVICE_URI": f"s3a://{BUCKET}",
    }


if __name__ == "__main__":
    run_against("s3", start)

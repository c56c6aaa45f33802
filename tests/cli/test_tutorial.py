"""The tutorial's commands print what it shows. A line of three dots stands for lines that it leaves out."""

import doctest
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_each_command_prints_what_the_tutorial_shows(spark, intertx):
    for folder in "conf", "intertx_spark":
        Path(folder).symlink_to(ROOT / folder)
    steps = re.findall(
        r"```console\n\$ intertx (.*?)\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL
    )
    assert {"inspect", "mine", "explain", "predict"} <= {command.split()[0] for command, _ in steps}
    for command, shown in steps:
        ran = intertx(*shlex.split(command))
        assert ran.status == 0, ran.err
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown, ran.out, flags), f"{command} printed:\n{ran.out}"

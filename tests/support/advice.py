"""Takes settings out of messages, as a user who pastes them would."""

import re
import shlex

import pytest

from intertx_spark import IntertxError


def refusal(function, *arguments, **options):
    with pytest.raises(IntertxError) as caught:
        function(*arguments, **options)
    return str(caught.value)


def pasted(message, option):
    """The value of `option=value` in the message, as a shell would pass it on."""
    word = re.search(rf"\b{option}=((?:'[^']*'|\"[^\"]*\"|[^\s'\"])+)", message)[1].rstrip(".,;")
    assert "`" not in re.sub("'[^']*'", "", word), "a shell would run what is between the backticks"
    return shlex.split(word)[0]


def followed(message, changes):
    """The changes, with each `...` replaced by the value that the message prints for that option."""
    return {name: pasted(message, name) if value is ... else value for name, value in changes.items()}

"""Marks a test that only a stage of .ci/run runs, so that the main suite stays short."""

import os

import pytest

slow = pytest.mark.skipif(not os.environ.get("INTERTX_TEST_SLOW"), reason="set INTERTX_TEST_SLOW=1")

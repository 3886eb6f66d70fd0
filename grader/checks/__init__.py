"""What the author of a check needs beyond pytest."""

from grader.checks.asserts import assert_close, assert_same_axes, assert_same_span, rule_out
from grader.checks.marker import check

__all__ = ["assert_close", "assert_same_axes", "assert_same_span", "check", "rule_out"]

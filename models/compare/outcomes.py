"""The words in which a comparison or a gate concludes, and their exit codes."""

BETTER, WORSE, SAME = "better", "worse", "same"
PASS, FAIL = "pass", "fail"
# The evidence leaves it open, and the best estimate is within the limit.
UNDECIDED = "undecided"
# It leaves it open, but the estimate is beyond the limit, or is a bound that cannot show a pass.
UNSETTLED = "unsettled"
# There is no evidence, or the run was not seen whole.
MISSING = "missing"

# The gravest first.
EXIT_CODES = {FAIL: 1, MISSING: 3, UNSETTLED: 3, UNDECIDED: 0, PASS: 0}


def shown(outcome: str) -> str:
    """As tables have it, beside its exit code."""
    return UNDECIDED if outcome == UNSETTLED else outcome

"""The retries of one damped Gauss-Newton step, for the models that the compiled `levenberg` cannot hold."""

from collections.abc import Callable

_GROWTH = 8.0  # nearly a decade a try, since each try costs a whole evaluation


def damp_until_gain[Trial](
    attempt: Callable[[float], tuple[Trial, float]], damping: float, tries: int, slack: float = 0.0
) -> tuple[Trial, float, float]:
    """Raise the damping until a step gains, or loses so little that a shorter one is not worth its cost.

    `attempt` gives the trial at a damping, and its gain. Returns the last of each, and the damping reached.
    """
    for _ in range(tries):
        trial, gain = attempt(damping)
        if gain >= -slack:
            break
        damping *= _GROWTH
    return trial, gain, damping

"""Smooth the concentrations that the learned functions are evaluated at.

A curved function of a noisy value is biased, most of all near zero, and a network that may bend learns that
bias as if it were chemistry. The changes that it must explain stay as they were measured.
"""

import numpy as np
from scipy.signal import savgol_coeffs, savgol_filter

from crninfer.fitting.residuals.windows import Windows

_DEGREE = 4
_WIDTHS = (9, 15, 25)  # frames; a wider filter would take out changes that the windows still see


def smoothed(x: np.ndarray, windows: Windows, sd: np.ndarray) -> np.ndarray:
    """[frame, species] Each curve under the Savitzky-Golay filter, or none, that has the least Mallows' Cp."""
    found = []
    for run in np.split(x, windows.first[1:][windows.first[1:] >= windows.end[:-1]]):
        widths = [width for width in _WIDTHS if 3 * width <= len(run)]
        curves = np.array([run, *(savgol_filter(run, width, _DEGREE, axis=0) for width in widths)])
        leverage = np.array([1.0, *(savgol_coeffs(width, _DEGREE).max() for width in widths)])
        risk = np.mean((curves - run) ** 2, axis=1) + 2 * np.outer(leverage, sd**2)
        found.append(curves[risk.argmin(axis=0), :, np.arange(len(sd))].T)
    return np.concatenate(found)

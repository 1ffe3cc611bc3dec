"""The result as users hold it: a record that can also save, show and draw itself.

Tables, figures and pages are imported on first use, so that a fit that is never shown pays nothing for them.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from crninfer.data.additions_table import AdditionsLike
from crninfer.errors import InputError, nearest
from crninfer.files import PathLike, read_text
from crninfer.reporting.kinds import kind_of
from crninfer.reporting.plots.fits import Comparison, time_grid
from crninfer.reporting.wording import counted, percent
from crninfer.results import predict, serial
from crninfer.results.bands import band
from crninfer.results.record import Model, Record
from crninfer.results.sums import summing

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result(Record):
    """What `fit` and `infer` return. docs/reading-a-result.md describes it."""

    def __repr__(self) -> str:
        parts = [counted(len(self.best.estimates), "reaction"), counted(len(self.species), "species")]
        parts += [] if self.best.probability is None else [f"probability {percent(self.best.probability)}"]
        parts += ["does not fit adequately"] * bool(self.problems) + ["timed out"] * self.timed_out
        return f"<Result of {self.command}: {', '.join(parts)}>"

    def _repr_html_(self) -> str:
        from crninfer.reporting.html.report import notebook_html

        return notebook_html(self, self.roll)

    def roll(
        self,
        model: Model,
        times: np.ndarray,
        run: int = 0,
        setting: predict.Setting | None = None,
        uncertain: bool = False,
        measured: bool = False,
    ) -> predict.Trajectory:
        """Integrate one of the networks. Every prediction, band, figure and report goes through here."""
        return kind_of(self).roll(self, model, times, run, setting, uncertain, measured)

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        return serial.to_dict(self)

    def save(self, folder: PathLike) -> None:
        """Write the result's files: all of them, or none if anything fails."""
        from crninfer.reporting.folder import write_folder

        write_folder(Comparison(self, self.roll), folder, kind_of(self).skipped_files)

    def plot(
        self, run: int | str | Iterable[int | str] | None = None, columns: str | Iterable[str] | None = None
    ) -> Figure:
        """The best network and its bands over the data, for the given runs and measured columns."""
        from crninfer.reporting.plots.figures import fit_figure

        runs = _positions("run", run, [each.name for each in self.data.runs])
        chosen = _positions("column", columns, self.data.columns)
        return fit_figure(Comparison(self, self.roll, chosen), runs)

    def predict(
        self,
        times: ArrayLike | None = None,
        initial: Mapping[str, float] | Sequence[float] | str | None = None,
        run: int | str = 0,
        *,
        additions: AdditionsLike = None,
        bands: bool = False,
        measured: bool = False,
        network: int = 0,
    ) -> pd.DataFrame:
        """A table with `time` and a column a species, or with `measured` a column of the data.

        A column that was left out as the sum of others comes last.

        It follows `run` (a name, or a position from 0), or starts from `initial` at time 0. A new run has only the
        `additions` that are given here. `times` defaults to the length of the run. `bands` adds 95% limits over
        the credible networks, as `A_low` and `A_high`. `network` is a position in `networks`.
        """
        import pandas as pd

        index = _position("run", run, [each.name for each in self.data.runs])
        if not isinstance(network, int | np.integer) or not 0 <= network < len(self.networks):
            raise InputError(f"network must be from 0 to {len(self.networks) - 1}, not {network!r}.")
        model, start = self.networks[network], self.start_times[index]
        setting = (
            None
            if initial is None and additions is None
            else predict.new_setting(self, model, index, initial, additions)
        )
        asked = _times(
            time_grid(self, index) - (0.0 if setting is None else start) if times is None else times
        )
        rising, order = np.unique(asked, return_inverse=True)
        if bands and (self.best.spread is None or (self.best.segments is not None and setting is None)):
            raise InputError("This result holds no joint uncertainty of its constants, so it has no bands.")

        def columns(roll: predict.Roll, measured: bool) -> np.ndarray:
            parts = [roll(model, rising, index, setting, False, measured).values]
            if bands:
                limits = band(self, rising, index, setting, measured, roll)
                parts += [limits.low, limits.high]
            return np.stack(parts, axis=2).reshape(len(rising), -1)[order]

        listed, table = [*(self.data.columns if measured else self.species)], columns(self.roll, measured)
        if self.sums:
            listed += self.sums
            table = np.hstack([table, columns(summing(self, self.roll, measured), False)])
        names = [name + suffix for name in listed for suffix in (("", "_low", "_high") if bands else ("",))]
        return pd.DataFrame(np.column_stack([asked, table]), columns=["time", *names])


def _times(given: ArrayLike) -> np.ndarray:
    try:
        times = np.array(given, float, ndmin=1)
    except TypeError, ValueError:
        times = np.empty(0)
    if times.ndim != 1 or not len(times) or not np.isfinite(times).all():
        raise InputError("times must be a flat list of at least one finite number.")
    return times


def _position(noun: str, given: object, names: Sequence[str]) -> int:
    if isinstance(given, int | np.integer) and 0 <= given < len(names):
        return int(given)
    if isinstance(given, str) and given in names:
        return names.index(given)
    hint = nearest(given, names) if isinstance(given, str) else ""
    advice = f" Give a name such as {names[0]!r}, or a position from 0 to {len(names) - 1}."
    raise InputError(f"There is no {noun} {given!r}.{hint or advice}")


def _positions(noun: str, given: object, names: Sequence[str]) -> list[int] | None:
    if given is None:
        return None
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not listed:
        raise InputError(f"Give at least one {noun}.")
    return list(dict.fromkeys(_position(noun, each, names) for each in listed))


def load(folder: PathLike) -> Result:
    """Open a saved result, from its folder or its result.json."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / "result.json"
    result = Result(**vars(serial.from_json(read_text(path), str(path))))
    kind_of(result).check(result)
    return result

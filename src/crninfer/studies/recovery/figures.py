"""The figures of the recovery study, by name. The Snakefile imports this, so it loads nothing heavy."""

from collections.abc import Mapping

from crninfer.files import PathLike

FIGURE_TABLES = {
    "penalty_functions": ("penalties",),
    "fitted_trajectories": ("cells", "trajectories"),
    "estimates_by_start": ("cells", "trajectories", "estimates", "starts"),
    "cutoff_gap": ("cells", "trajectories", "estimates"),
    "recovery_heatmaps": ("cells",),
    "log_against_linear": ("cells", "starts"),
    "strength_sensitivity": ("cells",),
    "noise_and_size": ("cells",),
    "probability_calibration": ("cells", "estimates"),
    "accuracy_against_time": ("cells",),
}


def draw(name: str, tables: Mapping[str, PathLike], path: PathLike) -> None:
    """Draw one figure from its Parquet tables."""
    import pandas as pd

    from crninfer.reporting.plots import style
    from crninfer.studies import figure_parts
    from crninfer.studies.recovery import example_figures, grid_figures

    function = getattr(example_figures, name, None) or getattr(grid_figures, name)
    try:
        made = function(**{table: pd.read_parquet(file) for table, file in tables.items()})
    except figure_parts.NothingToDraw as lack:
        with style.figure(size=(6.4, 1.0)) as (made, axes):
            figure_parts.say_lack(axes, str(lack))
    style.save(made, path)

"""The names of a result's figures. The Snakefile imports this, so it loads nothing."""

FIGURES = ("network", "fit", "residuals", "overlay", "orders", "arrhenius", "learned", "rivals", "waterfall")
"""All that a result can have."""

FIGURE_FILES = tuple(f"{figure}.{suffix}" for figure in FIGURES for suffix in ("svg", "png"))

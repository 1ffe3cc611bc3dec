"""Tables as CSV."""

import pandas as pd


def csv_text(frame: pd.DataFrame) -> str:
    return frame.to_csv(index=False)

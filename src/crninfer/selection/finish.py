from crninfer.fitting.mechanism import conclude
def finish(residual, noise, fit, candidates, workers):
    return conclude(residual, fit, workers, candidates.equivalents)

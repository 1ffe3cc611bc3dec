# The least that still exercises every rule. .ci/workflow checks its numbers.
studies: [recovery, optimisers, datasets, suites, laboratory, rate_laws]

datasets:
  table: config/tiny.tsv

recovery:
  cells_per_job: 100
  cutoffs: [ratio]
  grids:
    - cells: {problem: case-study, k1: [0.3, 1], k18: [1, 3], noise: [0.01], replicate: [1]}
      methods:
        - &published
          family: penalised
          penalty: [log-l1]
          optimiser: [bfgs]
          scale: [log]
          units: [raw]
          strength: [1]
          starts: [15]
        - {family: sindy, units: [raw], strength: [1]}
        - {family: search}

    # BFGS refuses a library of this size, which must show as a failed row.
    - cells: {problem: random, species: [7], runs: [4], noise: [0.01], replicate: [1]}
      methods:
        - *published
        - {family: search}

optimisers: {starts: 1, case-study: {k1: [1]}, random: {species: [4], replicate: [1]}}

suites:
  cases: {study: 4, recipe: 0, small: 0, medium: 0, large: 0}

laboratory: {flaws: [none, speed], cases: 3}

rate_laws: {families: [orders], cases: 2}

# The studies below run when `studies` names them.
metabolism:
  shown: [rank-50]
  presets: [rank-50]
  rank_seeds: [0]
  grid: {noise: [0, 0.01], seeds: [0], runs: [6], metabolites: 32, frames: 900}
  source: {metabolites: 32, fits: [{method: mass-action, integrator: euler, noise: 0}]}
  decoys: {noise: [0.01], seeds: [0], runs: [6], metabolites: 32, frames: 900}
  penalties: [log-l1]
  cutoffs: [ratio]

neural: {presets: {mass-action: [rank-50]}, noise: [0], metabolites: 16, runs: 3, frames: 144}

sir: {beta: [0.5], noise: [0], steps: 2500}

planning: {policies: [value, price-scaled], starts: [B], campaigns: 1, batches: 2, regression_rows: 20}

design: {problems: 2}

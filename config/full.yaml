# The complete study, sized for a cluster: snakemake --configfile config/full.yaml
# It is merged over config.yaml, and a list here replaces the list there.
recovery:
  cells_per_job: 125
  cutoffs: [ratio, threshold-0.001, threshold-0.01]
  grids:
    # Every setting on the published case study.
    - cells:
        problem: case-study
        k1: [0.1, 0.3, 1, 3, 10]
        k18: [0.1, 0.3, 1, 3, 10]
        noise: [0.01]
        replicate: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
      methods:
        - family: penalised
          penalty: [l1, log-l1, approx-l0, horseshoe]
          optimiser: [bfgs, gauss-newton]
          scale: [log, linear]
          units: [raw, natural]
          strength: [0.1, 0.3, 1, 3, 10]
          starts: [15]
        - {family: sindy, units: [raw, natural], strength: [0.01, 0.1, 0.3, 1, 3, 10, 100]}
        - {family: search}

    # Other noise levels.
    - cells:
        problem: case-study
        k1: [0.1, 0.3, 1, 3, 10]
        k18: [0.1, 0.3, 1, 3, 10]
        noise: [0.001, 0.003, 0.03, 0.1]
        replicate: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
      methods:
        - family: penalised
          penalty: [l1, log-l1, approx-l0, horseshoe]
          optimiser: [bfgs, gauss-newton]
          scale: [log, linear]
          units: [raw]
          strength: [1]
          starts: [15]
        - {family: sindy, units: [raw], strength: [1]}
        - {family: search}

    # Random networks by size. BFGS holds a dense matrix, which rules it out for the large libraries.
    - cells:
        problem: random
        species: [3, 4, 5, 6, 8, 10]
        runs: [4]
        noise: [0.02]
        replicate: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
      methods:
        - family: penalised
          penalty: [l1, log-l1, approx-l0, horseshoe]
          optimiser: [gauss-newton]
          scale: [log]
          units: [raw]
          strength: [1]
          starts: [15]
        - {family: sindy, units: [raw], strength: [1]}
        - {family: search}

optimisers:
  penalties: [l1, log-l1, approx-l0, horseshoe]
  starts: 15
  case-study: {k1: [0.1, 0.3, 1, 3, 10], k18: [0.1, 0.3, 1, 3, 10], replicate: [1, 2, 3, 4]}
  random: {species: [3, 4, 5, 6], replicate: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}

suites:
  cases: {study: 500, recipe: 500, small: 500, medium: 200, large: 100}

laboratory: {sizes: [0.5, 1, 2], cases: 200}

rate_laws: {noise: [0.01, 0.02, 0.05], cases: 50}

metabolism:
  grid: {noise: [0, 0.01, 0.05], seeds: [0, 1, 2, 3, 4], runs: [1, 10], metabolites: 100, frames: 2880}
  source:
    seeds: [0, 1, 2, 3, 4]
    fits:
      - {method: mass-action, integrator: euler, noise: 0}
      - {method: mass-action, integrator: euler, noise: 0.01}
      - {method: mass-action, integrator: euler, noise: 0.05}
      - {method: mass-action, integrator: accurate, noise: 0}
      - {method: mass-action, integrator: accurate, noise: 0.01}
      - {method: mass-action, integrator: accurate, noise: 0.05}
      - {method: neural, integrator: euler, noise: 0}
      - {method: neural, integrator: euler, noise: 0.01}
      - {method: neural, integrator: euler, noise: 0.05}
      - {method: neural, integrator: accurate, noise: 0}
      - {method: neural, integrator: accurate, noise: 0.01}
      - {method: neural, integrator: accurate, noise: 0.05}
  decoys: {noise: [0.01, 0.05], seeds: [0, 1, 2, 3, 4], runs: [1, 10], metabolites: 100, frames: 2880}
  penalties: [l1, log-l1, approx-l0, horseshoe]
  starts: 3

neural:
  presets: {mass-action: [rank-20, rank-50, rank-70], saturating: [rank-50]}
  noise: [0, 0.01, 0.05]
  seeds: [1, 2, 3, 4, 5]
  metabolites: 100

sir:
  beta: [0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]
  noise: [0, 0.01, 0.05, 0.1]
  seeds: [1, 2, 3, 4, 5]
  steps: 14000

planning:
  campaigns: 30
  cost_models:
    - {costs: shuffled, starts: [A, B], budget: 50}
    - {costs: fixed, starts: [low-yield, far], budget: 2}
    - {costs: similarity, starts: [A, B], budget: 0.25}

design: {species: 4, problems: 300}

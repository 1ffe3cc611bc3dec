# The default run, sized for a laptop. config/README.md describes every key.
results: results

datasets:
  table: config/datasets.tsv

recovery:
  cells_per_job: 100
  cutoffs: [ratio, threshold-0.01]
  grids:
    # Every penalty on the published case study.
    - cells:
        problem: case-study
        k1: [0.1, 1, 10]
        k18: [0.1, 1, 10]
        noise: [0.01]
        replicate: [1]
      methods:
        - family: penalised
          penalty: [l1, log-l1, approx-l0, horseshoe]
          optimiser: [bfgs]
          scale: [log, linear]
          units: [raw]
          strength: [1]
          starts: [15]
        - family: penalised
          penalty: [l1, log-l1, approx-l0, horseshoe]
          optimiser: [gauss-newton]
          scale: [log]
          units: [raw]
          strength: [0.1, 1, 10]
          starts: [15]
        - {family: sindy, units: [raw], strength: [0.1, 1, 10]}
        - {family: search}

    # Other noise levels.
    - cells:
        problem: case-study
        k1: [0.1, 1, 10]
        k18: [0.1, 1, 10]
        noise: [0.003, 0.03, 0.1]
        replicate: [1]
      methods:
        - family: penalised
          penalty: [log-l1]
          optimiser: [bfgs]
          scale: [log]
          units: [raw]
          strength: [1]
          starts: [15]
        - {family: sindy, units: [raw], strength: [1]}
        - {family: search}

    # Random networks by size.
    - cells:
        problem: random
        species: [3, 4, 5, 6]
        runs: [3]
        noise: [0.02]
        replicate: [1, 2, 3]
      methods:
        - family: penalised
          penalty: [log-l1]
          optimiser: [gauss-newton]
          scale: [log]
          units: [raw]
          strength: [1]
          starts: [15]
        - {family: sindy, units: [raw], strength: [1]}
        - {family: search}

# config/findings.yaml has the published 25 cells and 15 starts.
optimisers:
  penalties: [log-l1]
  starts: 4
  case-study: {k1: [0.3, 1], k18: [1], noise: [0.01], replicate: [1]}
  random: {species: [4, 5], runs: [3], noise: [0.02], replicate: [1]}

suites:
  cases: {study: 25, recipe: 0, small: 15, medium: 6, large: 0}
  cases_per_job: 50
  seed: 1

laboratory:
  flaws: [none, weighing, speed, delay, calibration, aliquot, baseline, outliers, all]
  sizes: [1]
  cases: 6
  cases_per_job: 50
  seed: 1

rate_laws:
  families: [orders, saturation, chain, decay, intermediate, temperature]
  noise: [0.02]
  cases: 2
  cases_per_job: 25
  seed: 1

# Only `snakemake published` runs these. With `folder: PATH` it downloads nothing.
published:
  catalogue: config/published.tsv
  url: https://raw.githubusercontent.com/ddalland/Auto-VTNA/4acdbd53bc38f33e2ba2fa8f50a7ba3fad93c88d/All%20VTNA%20datasets%20used%20for%20Auto-VTNA%20publication

metabolism:
  shown: [pure, homeostatic, rank-20, rank-50, rank-70]
  presets: [rank-20, rank-50, rank-70]
  rank_seeds: [0, 1, 2, 3, 4]
  # Fewer than the presets' 100 metabolites, since a noisy fit at that size takes about 20 CPU-seconds.
  grid: {noise: [0, 0.01, 0.05], seeds: [0], runs: [1, 10], metabolites: 32, frames: 2880}
  # At full size, since a smaller network has more of its reactions in pairs. headlines.yaml adds the noisy fits.
  source:
    seeds: [0]
    metabolites: 100
    fits:
      - {method: mass-action, integrator: euler, noise: 0}
      - {method: mass-action, integrator: accurate, noise: 0}
      - {method: neural, integrator: euler, noise: 0}
  decoys: {noise: [0.01], seeds: [0], runs: [1, 10], metabolites: 100, frames: 2880}
  penalties: [l1, log-l1]
  starts: 1
  cutoffs: [ratio, threshold-0.001]

neural:
  presets: {mass-action: [rank-50], saturating: [rank-50]}
  noise: [0, 0.05]
  seeds: [1]
  metabolites: 40
  runs: 10
  frames: 288

sir: {beta: [0.2, 0.5], noise: [0, 0.05], seeds: [1], steps: 10000}

planning: {campaigns: 2}

design: {species: 3, noise: 0.02, samples: 20, problems: 16, seed: 1}

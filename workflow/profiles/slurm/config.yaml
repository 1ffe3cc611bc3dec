# snakemake --profile workflow/profiles/slurm --configfile config/full.yaml
# Each rule states its own threads, memory and runtime; what belongs to your site goes here.
executor: slurm
jobs: 200 # in the queue at once

default-resources:
  # The plugin cannot be relied on to guess the account. Fill in what your site needs:
  # slurm_account: my-project
  # slurm_partition: compute
  mem_mb: 2000
  runtime: 30 # minutes

# A rule's memory and runtime double with each retry.
retries: 2
keep-going: true
rerun-incomplete: true

# Seconds for a file that a node wrote to appear on the shared file system.
latency-wait: 60

# The default, sacct, hangs where accounting is off. squeue forgets a job MinJobAge seconds after it ends,
# and the plugin waits up to 180 s between checks, so keep MinJobAge at SLURM's default of 300 or more.
slurm-status-command: squeue

# Uncomment where the nodes cannot see .venv; this needs conda on PATH.
# software-deployment-method: conda

#!/usr/bin/env bash
# sbatch all_reduce.sh input.json
#
# One MPI job that saves two minutes before its time limit, queues itself again, and goes on where it
# stopped. Deepwell must have been built against the site's MPI.
#SBATCH --job-name=deepwell
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=16
#SBATCH --cpus-per-task=2
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

log=deepwell-$SLURM_JOB_ID-${SLURM_RESTART_COUNT:-0}.log
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" deepwell train "$1" --resume -l "$log"
if grep -q 'stopped, as asked' "$log"; then scontrol requeue "$SLURM_JOB_ID"; fi

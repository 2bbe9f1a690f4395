#!/usr/bin/env bash
# sbatch --array=1-8 workers.sh HOST:PORT
#
# Each job of the array is one group, which may come and go at any time. Add your site's partition
# for pre-emptible jobs.
#SBATCH --job-name=deepwell-workers
#SBATCH --cpus-per-task=1
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=32
#SBATCH --time=04:00:00
#SBATCH --requeue
set -euo pipefail

srun --mpi=pmix deepwell train --join "$1"

#!/usr/bin/env bash
# sbatch server.sh input.json
#
# A parameter server on a node that is not pre-empted, with an array of workers on nodes that may be.
# The folder must be shared: the workers find deepwell.credentials there.
#SBATCH --job-name=deepwell-server
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=2-00:00:00
#SBATCH --signal=B:USR1@120
set -euo pipefail

address=$(hostname):7700
sbatch --dependency="after:$SLURM_JOB_ID+1" --array=1-8 workers.sh "$address"
exec deepwell serve "$1" --listen "$address"

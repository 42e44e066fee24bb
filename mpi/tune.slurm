#!/bin/bash
# Tunes on 4 nodes of 4 GPUs. Submit it again to continue, with any number of nodes:
#   sbatch tune.slurm problem.json
#SBATCH --job-name=tunefork
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=16
#SBATCH --time=01:00:00
#SBATCH --signal=TERM@60

# The search ends before the job does, so that the finals take place and the winner is stored.
# Should SIGTERM come first, the trials are kept and the best so far is printed.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" tunefork tune "$1" --mpi \
    --searcher exhaustive --max-time 50m --db results.db

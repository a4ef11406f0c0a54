#!/usr/bin/env bash
# Usage: [PROCESSES=2] run.sh PROGRAM [ARGUMENT...]
# Runs a program under Open MPI on this machine alone, with each process bound to one core.
set -euo pipefail

# Containers often have no user but root. The processes talk through shared memory and loopback.
exec mpirun --allow-run-as-root --oversubscribe --bind-to core:overload-allowed \
  --mca pml ob1 --mca btl self,vader --mca btl_vader_single_copy_mechanism none \
  --mca oob_tcp_if_include lo -n "${PROCESSES:-2}" "$@"

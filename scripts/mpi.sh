# shellcheck shell=bash
# Defaults for Open MPI. A variable that the user has set is left as it is.

configure_mpi() {
  # Ranks are threaded, and Open MPI would tie each rank of a small job to a single core.
  export PRTE_MCA_hwloc_default_binding_policy=${PRTE_MCA_hwloc_default_binding_policy-none}
  if ((EUID == 0)); then # As in most containers
    export OMPI_ALLOW_RUN_AS_ROOT=${OMPI_ALLOW_RUN_AS_ROOT-1}
    export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=${OMPI_ALLOW_RUN_AS_ROOT_CONFIRM-1}
  fi
}

# Shared memory alone: probing the network slows the start, and warns where there is none.
keep_mpi_on_this_host() {
  export OMPI_MCA_pml=${OMPI_MCA_pml-ob1} OMPI_MCA_btl=${OMPI_MCA_btl-self,sm}
  # UCX is not used then, but would spend 0.4 s on hooking mmap as it loads.
  export UCX_MEM_EVENTS=${UCX_MEM_EVENTS-no}
  # Open MPI counts physical cores, and would refuse two ranks on two hardware threads.
  export PRTE_MCA_rmaps_default_mapping_policy=${PRTE_MCA_rmaps_default_mapping_policy-:oversubscribe}
}

# is_single_host_job COMMAND...: whether every rank is certain to run here.
is_single_host_job() {
  if [[ -n ${OMPI_COMM_WORLD_SIZE-} ]]; then # This process is a rank already.
    [[ $OMPI_COMM_WORLD_SIZE == "${OMPI_COMM_WORLD_LOCAL_SIZE-}" ]]
    return
  fi
  # Any other command, such as a shell, could go on to start a job of its own.
  [[ ${1##*/} =~ ^(mpirun|mpiexec|deepwell)$ ]] || return 1
  # Other hosts come from a scheduler, another launcher, a default host file or an option.
  [[ -z ${SLURM_JOB_ID-}${PBS_JOBID-}${LSB_JOBID-}${PE_HOSTFILE-}${PMIX_RANK-} ]] || return 1
  [[ -z ${PRTE_MCA_prte_default_hostfile-}${OMPI_MCA_orte_default_hostfile-} ]] || return 1
  [[ ! $* =~ \ -(H|-?app|-?dvm|-?tune)|host|machinefile|rankfile ]]
}

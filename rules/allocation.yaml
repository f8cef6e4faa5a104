rules:
  - id: hit-limit
    meaning: The job was killed at its time limit or for lack of memory, lost a node, or was cancelled.
    scope: job
    severity: critical
    title: Killed at a limit
    cases:
      - when: timed_out = 1
        title: Killed at its time limit
        verdict: was killed at its time limit, after {job_duration}
        evidence: It was stopped after {job_duration}, before it had finished.
        advice: >
          Fix any waste that is listed here. Then ask for more --time, or write a checkpoint before
          the limit (sbatch --signal) and carry on in another job.
      - when: out_of_memory = 1
        title: Killed for lack of memory
        verdict: ran out of memory and was killed, after {job_duration}
        evidence:
          - The kernel killed it after {job_duration}.
          - The most memory seen was {memory_peak}.
        advice: Spread the job over more nodes, or ask for more memory (--mem) if they have it.
      - when: lost_node = 1
        title: A node failed
        verdict: lost a node, after {job_duration}
        evidence:
          - It ended after {job_duration}, when a node failed.
          - The measurements of {silent_node_names} stop early.
        advice: >
          This is rarely the job's fault. Tell your support desk, and run it again; with checkpoints
          and --requeue it carries on by itself.
      - when: cancelled = 1
        severity: note
        title: Cancelled
        evidence: It was cancelled after {job_duration}, so this digest covers only that much.
        advice: If you did not cancel it, `sacct -j JOBID -o State%30` shows who did.

  - id: time-overrequested
    meaning: The job asked for far more time than it ran, which keeps it from filling gaps in the queue.
    scope: job
    applies: [scheduled = 1, completed = 1]
    when: [time_limit_used < 25%, time_limit >= 1h]
    severity: note
    title: Far more time requested than used
    evidence: It ran for {job_duration} of the {time_limit} requested.
    advice: Ask for its run time and a quarter more. The job will start sooner.

  - id: gpu-unused
    meaning: GPUs of the allocation did no work.
    topic: GPU use
    scope: job
    applies: gpus >= 1
    when: unused_gpus >= 1
    gpu_waste: unused_gpus_share
    waste: unused_gpus_share
    title: GPUs left unused
    verdict: left {unused_gpus} of its {gpus} GPUs unused
    evidence:
      - "{unused_gpus} of the {gpus} GPUs did nothing."
      - They are on {unused_gpu_nodes}.
      - The devices are {unused_gpu_names}.
    advice: >
      Give each process a GPU of its own (--gpus-per-task=1, or CUDA_VISIBLE_DEVICES), or ask for
      fewer.
    cases:
      - when: gpu_job = 0
        verdict: never used the GPUs that it was given
        evidence:
          - No GPU did any work.
          - That holds for {unused_gpu_nodes}.
        advice: >
          Check that the program was built for GPUs and is told to use them. If it needs none, run it
          in a partition without GPUs.
      - when: []

  - id: gpu-underused
    meaning: The GPUs that the job uses are idle for much of the time.
    topic: GPU use
    applies: gpu_job = 1
    when: used_gpu_util < 60%
    unless: [idle, gpu-imbalance]
    overall: extent >= 3%
    gpu_waste: used_gpu_idle
    waste: used_gpu_idle
    title: The GPUs are often idle
    verdict: kept its GPUs busy for only {used_gpu_util} of the time {when}
    evidence:
      - The GPUs in use were busy for {used_gpu_util} of the time {when}.
    advice: >
      Give each GPU more work at a time, or use fewer of them. Nsight Systems will show what they
      wait for.
    cases:
      - when: used_gpu_util < 40%
      - when: []
        severity: note

  - id: gpu-starved
    meaning: The GPUs wait for data, because of slow files, too few cores or too few loader processes.
    topic: what GPUs wait for
    applies: [gpu_job = 1, accounted = 0]
    when: used_gpu_util < 40%
    unless: [idle, gpu-imbalance, mpi-bound]
    explains: gpu-underused
    gpu_waste: used_gpu_idle
    waste: used_gpu_idle
    title: The GPUs wait for their input
    cases:
      - when: in_files >= 15%
        evidence: Meanwhile file operations took {in_files} of the time.
        advice: Copy the input to a local disk first, and read it ahead in more processes.
      - when: cpu_user >= 85%
        evidence: Meanwhile all the cores were busy, at {cpu_user}.
        advice: Ask for more cores for each GPU, or move the preparation of its data onto the GPU.
      - when: [crowding >= 0.9, busy_cores >= 0.1]
        evidence: Meanwhile {load} threads wanted to run, which is all that the cores can take.
        advice: Ask for more cores for each GPU, or move the preparation of its data onto the GPU.
      - when: [working_cores_load >= 70%, busy_cores >= 0.1, unused_cores >= 40%]
        evidence: >
          Meanwhile the work on the host kept {working_cores} of the cores busy, and left
          {unused_cores} of them unused.
        advice: >
          Prepare the data in more processes (num_workers of PyTorch's DataLoader, num_parallel_calls
          in tf.data). If there is none to prepare, give the GPU more work for each launch.

  - id: gpu-imbalance
    meaning: Some of the GPUs in use are much busier than others.
    topic: GPU use
    scope: job
    applies: gpu_job = 1
    when: [gpu_gap >= 40%, most_gpu_util >= 50%]
    gpu_waste: gpu_shortfall
    waste: gpu_shortfall
    title: Uneven work across the GPUs
    verdict: spread its work unevenly over its GPUs, from {least_gpu_util} to {most_gpu_util} busy
    evidence:
      - GPU use ran from {least_gpu_util} to {most_gpu_util}.
      - It was low on {lagging_gpu_nodes}.
      - The less busy ones are {lagging_gpu_names}.
    advice: Divide the work evenly, and check that no two processes share a GPU while others have one each.

  - id: wrong-partition
    meaning: >
      The job has no use for what is special about its partition: GPUs, large memory or local disks.
      It keeps those from others, and a plainer partition could take it. This needs a description of
      the cluster.
    topic: the choice of partition
    scope: job
    applies: has_better_partition = 1
    when: special_unused = 1
    title: The job is in the wrong partition
    verdict: did not need the {partition} partition, and would fit {better_partition}
    evidence: "{partition} is for jobs that need local disks, and this one left them idle."
    advice: Run it with --partition={better_partition}.
    cases:
      - when: special_is_gpu = 1
        evidence: "{partition} is for jobs that need GPUs, and this one used none."
      - when: special_is_memory = 1
        evidence: "{partition} is for jobs that need much memory, and this one's peak was {memory_peak} on a node."
      - when: []

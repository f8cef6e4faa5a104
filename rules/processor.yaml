rules:
  - id: cpu-underused
    meaning: >
      The cores that the job works with spend much of their time waiting instead of computing.
      Its causes say for what, as far as the data shows.
    topic: CPU use
    applies: gpu_job = 0
    when: waiting >= 20%
    unless: [idle, node-imbalance]
    loss: waiting_time
    title: The cores wait instead of computing
    blame: cores that wait
    evidence:
      - The cores computed for only {computing} of the time {when}.
    advice: >
      Find what it waits for: a lock, another process, a server or a serial part.
      `perf sched` or `strace -f -c` on a short run will show it.
    cases:
      - when: [working_cores >= 2, busy_cores >= 0.8, busy_cores <= 1.2, in_files < 10%]
        title: Work that runs on one core
        blame: work that runs on one core
        evidence:
          - Only {busy_cores} of the {working_cores} cores that it otherwise uses was busy {when}.
        advice: >
          Make this part parallel, or run it as a job of its own on one core.
          `perf record` will show which code it is.
      # Without their number, cores that wait cannot be told from cores that were never used.
      - when: cores_known = 0
        title: The cores are underused
        verdict: kept its cores computing for only {computing} of the time {when}
        evidence:
          - The cores computed for only {computing} of the time {when}.
          - The load was {load}.
        advice: >
          If it runs fewer threads than there are cores, start more or ask for fewer cores; that is
          normal where GPUs do the work. Otherwise `sonde run` will show what it waits for.
      - when: []

  - id: idle
    meaning: Nothing runs at all, while the job holds its cores.
    topic: CPU use
    when: [stopped >= 20%, stopped_of_waiting >= 60%]
    unless: node-imbalance
    loss: stopped_time
    title: The job stands still
    blame: standing idle
    evidence:
      - Nothing ran for {stopped} of the time {when}, and there was no file traffic to wait for.
    advice: >
      Look for a sleep, a wait for input, a licence or a server, or a deadlock.
      While it stands, `ps -o pid,stat,wchan,cmd` or `gdb -p PID` shows where.

  - id: oversubscribed
    meaning: >
      More threads want to run than there are hardware threads, so they push each other off the
      cores. The cost given is that of the switches alone; threads that wait for each other lose more.
    topic: load
    when: [crowding >= 1.25, computing >= 50%]
    overall: extent >= 10%
    loss: switching_time
    severity: note
    title: More threads than cores
    verdict: ran more threads than it has cores, {crowding} for each
    evidence:
      - "{load} threads wanted to run on {node_cores} cores {when}."
      - They were switched {context_switches}.
    advice: >
      Run {node_cores} threads in all on each node, counting those of every process. Check OMP_NUM_THREADS, the threads
      of the maths library (OPENBLAS_NUM_THREADS, MKL_NUM_THREADS) and any -j or pool size.
    cases:
      - when: crowding > 1.6
        severity: warning
      - when: []

  - id: system-time
    meaning: Much of the CPU time goes to the kernel, for something other than moving file data.
    when: kernel >= 30%
    loss: kernel_time
    title: Much time in the kernel
    blame: work in the kernel
    evidence:
      - The kernel took {kernel} of the cores' time {when}.
      - Most of it was for {top_kernel_program}.
    advice: >
      Count the system calls with `strace -f -c` on a short run. Very small reads and writes, and
      polling with sched_yield, are the usual ones.
    cases:
      - when: faults_per_kernel_second >= 100000
        blame: page faults
        evidence:
          - The kernel took {kernel} of the cores' time {when}, with page faults at {page_faults}.
          - Most of it was for {top_kernel_program}.
        advice: >
          Reuse memory instead of freeing and allocating it again (with glibc, raise
          MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_), and start fewer short processes.
      - when: switches_per_kernel_second >= 50000
        blame: context switches
        evidence:
          - The kernel took {kernel} of the cores' time {when}, with context switches at {context_switches}.
          - Most of it was for {top_kernel_program}.
        advice: >
          Threads or processes hand over to each other very often. Pass work in larger pieces, look
          for a contended lock, and run no more threads than cores.
      - when: []

  - id: cpu-contention
    meaning: Other work on the same cores keeps the job's threads from running. It is not the job's fault.
    when: [queued >= 3%, queued_for_others >= 50%]
    overall: extent >= 2%
    loss: queued_time
    title: Other work takes the cores
    blame: other work on its cores
    evidence:
      - Its threads were ready but had no core for {queued} of the time {when}.
      - Other work took {cpu_other} of the same cores.
    advice: Run it when the machine is quiet, or on cores of its own.
    cases:
      - when: scheduled = 1
        advice: >
          These cores were granted to this job, so tell your support desk.
          Until then, --exclusive keeps other jobs off the node.
      - when: queued >= 30%
      - when: [queued >= 10%, extent >= 25%]
        severity: note

  - id: bad-binding
    meaning: Threads wait for a core while other cores of the job are free.
    when: [queued >= 25%, queued_for_others < 50%]
    unless: oversubscribed
    loss: queued_time
    title: Threads are piled on the same cores
    blame: threads that share cores while others idle
    evidence:
      - "{load} threads wanted to run {when}, but only {busy_cores} of {node_cores} cores were busy."
    advice: >
      Check the binding: taskset, OMP_PROC_BIND and OMP_PLACES, and the launcher's options. Ranks with
      threads need `mpirun --bind-to none` or `srun --cpus-per-task`.

  - id: node-imbalance
    meaning: Some nodes do much more work than others, which then stand partly idle.
    topic: balance between nodes
    applies: [used_nodes >= 2, gpu_job = 0]
    when: node_gap >= 30%
    overall: extent >= 5%
    loss: imbalance_time
    title: Uneven work across the nodes
    blame: uneven work across its nodes
    evidence:
      - CPU use ran from {least_node_cpu} to {most_node_cpu} between nodes {when}.
      - Most were near {typical_node_cpu}, but not {odd_node_names}.
    advice: >
      Check that the ranks are spread evenly (--ntasks-per-node) and get equal work. If they are, run
      once with --exclude={odd_node_names}: should that help, report it to your support desk.
    cases:
      - when: extent >= 50%
        severity: warning
      - when: []

  - id: node-unused
    meaning: Nodes of the allocation ran nothing, while others worked.
    topic: balance between nodes
    scope: job
    applies: nodes >= 2
    when: unused_nodes >= 1
    waste: unused_nodes_share
    title: Nodes left unused
    verdict: left {unused_nodes} of its {nodes} nodes unused
    evidence:
      - "{unused_nodes} of the {nodes} nodes ran nothing: {unused_node_names}."
    advice: >
      A program only spreads over nodes if it uses MPI and is started with srun or mpirun.
      Otherwise ask for --nodes={used_nodes}.
    cases:
      - when: unused_nodes_share < 10%
        severity: warning
      - when: []

  - id: cores-unused
    meaning: >
      The job never works with all the cores that it has. Outside a scheduler nobody pays for them,
      so this is only a note.
    topic: use of the cores
    scope: job
    applies: gpu_job = 0
    when: [unused_cores >= 20%, stopped < 90%]
    waste: unused_granted_cores
    title: Cores left unused
    verdict: used only {working_cores} of the {node_cores} cores that it had on each node
    evidence:
      - It worked with {working_cores} of {node_cores} cores on each node.
    advice: >
      Start more ranks or threads (--ntasks, OMP_NUM_THREADS), or ask for only {working_cores} on
      each node.
    cases:
      - when: scheduled = 1
      - when: []
        severity: note
        evidence: It worked with {working_cores} of the {node_cores} cores that it could use.
        advice: If the program can run in parallel, give it more threads or processes.

  - id: low-flops
    meaning: >
      The cores are busy, but do little arithmetic. That is normal for a program that does not work
      with floating point.
    topic: flop rate
    applies: gpu_job = 0
    when: [flops >= 0, computing >= 80%]
    overall: extent >= 25%
    severity: note
    title: Busy cores, but few flops
    verdict: kept its cores busy with very little arithmetic
    evidence:
      - Each node did {flops} {when}.
      - That is {flops.of_limit} of the peak.
    advice: >
      If this is a numerical program, look for ranks that spin in MPI and for loops that are not
      vectorised. perf, LIKWID or VTune will show where the cycles go.
    cases:
      - when: flops.of_limit < 0.5%
      - when: flops_per_core < 5e7

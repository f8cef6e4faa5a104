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
      - when: accounted = 1
        title: The cores are underused
        verdict: kept its cores busy for only {computing} of the time
        evidence:
          - The cores were busy for {computing} of its {job_duration}.
          - On average that is {busy_cores} of the {node_cores} on each node in use.
        advice: >
          If it runs fewer threads than it has cores, start more or ask for fewer cores. Otherwise
          it waits for something, such as files, and `sonde run` will show what.
      - when: ready_of_waiting >= 60%
        title: Threads wait for a core
        blame: threads that had no core
        evidence:
          - The load was {load} {when}, yet only {busy_cores} of {node_cores} cores were busy.
        advice: >
          Either its threads are bound to the same few cores (check taskset, OMP_PROC_BIND and the
          launcher's options), or other work takes them (tell your support desk).
          `sonde run` will show which.
      - when: [crowding >= 0.8, computing < 50%, queued_time < 1s]
        evidence:
          - The load was {load} {when}, yet only {busy_cores} of {node_cores} cores were busy.
        advice: >
          Either the threads are bound to the same few cores (check taskset, OMP_PROC_BIND and the
          launcher's options), or they are blocked on a file system that does not answer.
      - when: [working_cores >= 2, busy_cores >= 0.8, busy_cores <= 1.2]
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
      - Nothing ran for {stopped} of the time {when}.
      - File traffic was only {file_traffic}.
    advice: >
      Look for a sleep, a wait for input, a licence or a server, or a deadlock.
      While it stands, `ps -o pid,stat,wchan,cmd` or `gdb -p PID` shows where.

  - id: oversubscribed
    meaning: >
      More threads want to run than there are hardware threads, so they push each other off the
      cores. The cost given is that of the switches alone, or of the waits in MPI that they cause.
    topic: load
    when: [crowding >= 1.25, running >= 50%]
    overall: extent >= 10%
    explains: mpi-bound
    explains_when: mpi_crowded >= 20%
    loss: crowding_time
    title: More threads than cores
    verdict: ran more threads than it has cores, {crowding} for each
    evidence:
      - "{crowding} threads wanted to run on each core {when}."
      - That was on {crowded_node_names}.
      - Context switches came at {context_switches}.
    advice: >
      Run one thread for each of the {node_cores} cores, counting those of every process. Check OMP_NUM_THREADS, the threads
      of the maths library (OPENBLAS_NUM_THREADS, MKL_NUM_THREADS) and any -j or pool size.
    cases:
      - when: mpi_crowded >= 20%
        title: More ranks or threads than cores
        evidence:
          - "{crowding} threads wanted to run on each core {when}."
          - That was on {crowded_node_names}.
          - Ranks spent {mpi_crowded_time} in MPI, mostly waiting for others that had no core.
        advice: >
          Start at most {node_cores} ranks on a node, or fewer if each has threads (OMP_NUM_THREADS).
          Until then, times inside MPI say little about the program.
      - when: crowding > 1.6
        severity: warning
      - when: []
        severity: note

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
    when: [queued >= 3%, queued_for_others >= 50%, piled_ranks = 0]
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
    when: queued >= 25%
    unless: oversubscribed
    loss: queued_time
    title: Threads are piled on the same cores
    blame: threads that share cores while others idle
    evidence:
      - "{load} threads wanted to run {when}, but only {busy_cores} of {node_cores} cores were busy."
    advice: >
      Check the binding: taskset, OMP_PROC_BIND and OMP_PLACES, and the launcher's options. Ranks with
      threads need `mpirun --bind-to none` or `srun --cpus-per-task`.
    cases:
      - when: piled_ranks >= 1
        evidence:
          - On {piled_node}, {piled_threads} busy threads are bound to CPUs {piled_cpus}, starting with rank {piled_rank}.
          - Only {busy_cores} of {node_cores} cores were busy {when}.
        advice: Give each thread a core of its own, with `{binding_fix}`.
      - when: queued_for_others < 50%

  - id: node-imbalance
    meaning: Some nodes do much more work than others, which then stand partly idle.
    topic: balance between nodes
    applies: [used_nodes >= 2, gpu_job = 0]
    when: node_gap >= 30%
    loss: imbalance_time
    title: Uneven work across the nodes
    blame: uneven work across its nodes
    evidence:
      - CPU use ran from {least_node_cpu} to {most_node_cpu} between nodes {when}.
      - Most were near {typical_node_cpu}, but not {odd_node_names}.
    advice: >
      Check that the ranks are spread evenly (--ntasks-per-node) and get equal work. If they are, run
      once without {odd_node_names} (--exclude): should that help, tell your support desk.
    cases:
      - when: busiest_node_lead > 50%
        advice: >
          The others wait for {odd_node_names}. If this is a serial part, make it parallel or run it
          as a job of its own. Otherwise spread the ranks and their work evenly.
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
      - "{unused_nodes} of the {nodes} nodes ran next to nothing: {unused_node_names}."
    advice: >
      A program only spreads over nodes if it uses MPI and is started with srun or mpirun.
      Otherwise ask for --nodes={used_nodes}.
    cases:
      - when: [accounted = 1, used_nodes = 1]
        evidence:
          - No step ran on {unused_nodes} of the {nodes} nodes.
          - Those are {unused_node_names}.
        advice: >
          A program only spreads over nodes if it uses MPI and is started with srun or mpirun.
          Otherwise ask for --nodes=1. Accounts do not see processes that are started through ssh.
      - when: accounted = 1
        evidence:
          - No step ran on {unused_nodes} of the {nodes} nodes.
          - Those are {unused_node_names}.
        advice: Start ranks on every node (--ntasks-per-node), or ask for --nodes={used_nodes}.
      - when: used_nodes = 1
      - when: []
        severity: warning
        advice: Start ranks on every node (--ntasks-per-node), or ask for --nodes={used_nodes}.

  - id: cores-unused
    meaning: >
      The job never works with all the cores that it has. Outside a scheduler nobody pays for them,
      so this is only a note.
    topic: use of the cores
    scope: job
    applies: gpu_job = 0
    when: [unused_cores >= 20%, stopped < 90%]
    explains: cpu-underused
    explains_when: accounted = 1
    waste: unused_granted_cores
    title: Cores left unused
    verdict: used only {working_cores} of its {node_cores} cores per node
    evidence:
      - It worked with {working_cores} of {node_cores} cores per node.
    advice: Start more ranks or threads (--ntasks, OMP_NUM_THREADS), or ask for fewer cores.
    cases:
      - when: accounted = 1
        evidence: That is the CPU time of a serial program, which works with just one core.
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
    loss: stalled_time
    title: Busy cores, but few flops
    evidence:
      - Each node did {flops} {when}.
      - That is {flops_of_busy_peak} of the busy cores' peak.
    advice: >
      If this is a numerical program, look for ranks that spin in MPI and for loops that are not
      vectorised. perf, LIKWID or VTune will show where the cycles go.
    cases:
      - when: flops_of_earlier < 2%
        title: The cores stay busy, but the arithmetic stops
        blame: cores that stayed busy after the arithmetic stopped
        evidence: The flop rate fell to {flops_of_earlier} of what it had been, {when}, while the cores stayed busy.
        advice: >
          Ranks that wait in MPI spin like this, so look for a deadlock or one rank that holds up the
          rest. While it lasts, `gdb -p PID` on a few ranks shows where they are.
      - when: [flops_of_busy_peak < 0.5%, extent >= 25%]
        severity: note
      - when: [flops_per_core < 5e7, extent >= 25%]
        severity: note

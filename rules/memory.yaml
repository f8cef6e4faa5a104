rules:
  - id: memory-growth
    meaning: Memory rises steadily for much of the job, as it does with a leak.
    topic: memory growth
    when: [memory_rising >= 50%, memory_rise >= 32MB, memory_rise_share >= 10%]
    explains: [swapping, hit-limit]
    explains_when: timed_out = 0
    title: Memory keeps growing
    verdict: kept growing in memory, from {memory_rise_from} to {memory_rise_to}, which may be a leak
    evidence:
      - Memory rose steadily from {memory_rise_from} to {memory_rise_to} {when}, at {memory_rise_hourly} an hour.
      - It did so on {growing_node_names}.
      - At that rate it would reach the limit of {memory_limit} in another {memory_time_left}.
    advice: >
      Unless the data is meant to grow, this is a leak. Run a short case under heaptrack or
      `valgrind --leak-check=full`, or build it with -fsanitize=leak.
    cases:
      - when: memory_rise_ends >= 85%
        severity: warning
      - when: [swap.max >= 100MB, memory_peak_of_limit >= 90%]
        severity: warning
      # A rise at the start is most likely the input being loaded.
      - when: memory_rise_starts >= 10%
        severity: note
        title: Memory grew for a while
        evidence:
          - Memory rose steadily from {memory_rise_from} to {memory_rise_to} {when}, and then stopped rising.
          - It did so on {growing_node_names}.

  - id: memory-near-limit
    meaning: The job came close to its memory limit, so a slightly larger case would be killed.
    topic: memory against its limit
    scope: job
    when: memory_peak_of_limit >= 90%
    explains: [swapping, hit-limit]
    explains_when: timed_out = 0
    severity: warning
    title: Memory is close to the limit
    verdict: came close to running out of memory, at {memory_peak_of_limit} of its limit
    evidence:
      - The peak was {memory_peak_of_limit} of the {memory_limit} that it may use on a node.
      - That was on {full_node_names}.
    advice: Spread the job over more nodes, or ask for more memory (--mem) if they have it.

  - id: memory-overrequested
    meaning: >
      The job asked for far more memory than it used. It waits longer in the queue, and keeps that
      memory from other jobs.
    topic: the memory request
    scope: job
    applies: [memory_requested = 1, completed = 1]
    when: [memory_peak_of_limit < 33%, memory_spare >= 1GB]
    severity: note
    title: Far more memory requested than used
    evidence: The peak was {memory_peak}, of {memory_limit} requested on each node.
    advice: Ask for the peak and a fifth more. The job will start sooner.

  - id: swapping
    meaning: The job's memory does not fit, and it waits while pages move to and from swap.
    topic: swapping
    when: [swap_active = 1, waiting >= 10%]
    explains: [cpu-underused, idle, node-imbalance]
    loss: waiting_time
    title: Memory is being swapped
    blame: swapping
    evidence:
      - The cores waited for {waiting} of the time {when}.
      - Up to {swap.max} was in swap.
      - It moved at {swap_traffic}.
      - Page faults waited for the disk at {major_faults}.
    advice: Ask for more memory, or run fewer processes on each node.

  - id: memory-bound
    meaning: >
      The job moves data as fast as the node's memory can, so more cores on a node will not make it
      faster. Many well-written programs are like this.
    topic: memory bandwidth
    when: memory_bandwidth.of_limit >= 80%
    overall: extent >= 25%
    explains: low-flops
    severity: note
    title: Limited by memory bandwidth
    evidence:
      - Each node moved {memory_bandwidth} {when}, {memory_bandwidth.of_limit} of what its memory can.
    advice: >
      Only moving less data will speed it up: block the loops for the cache, or use smaller types.
      Fewer ranks on each node may run just as fast.

rules:
  - id: mpi-bound
    meaning: >
      The ranks spend much of their time inside MPI. They spin there, so the CPU looks busy.
      Its causes say what they wait for, as far as the data shows.
    topic: waiting inside MPI
    applies: uses_mpi = 1
    when: in_mpi >= 25%
    loss: mpi_seconds
    title: Much time inside MPI
    blame: communication
    evidence:
      - The ranks were inside MPI for {in_mpi} of the time {when}.
      - The costliest call is {mpi_call}, with {mpi_call_share} of the job's time in MPI.
    advice: >
      Try half as many ranks, and compare the two runs with `sonde compare`. If the time hardly
      changes, the smaller size is the one to use.
    cases:
      - when: mpi_crowded >= 50%
        title: Ranks wait for ranks that have no core
        blame: ranks that share cores
        evidence:
          - The ranks were inside MPI for {in_mpi} of the time {when}, while {mpi_stretch} threads were ready for each one that ran.
        advice: >
          Give each rank a core of its own, with no other work on it, and measure again. Until then,
          times inside MPI say little about the program.
      - when: [mpi_call_polls = 1, mpi_call_share >= 40%]
        advice: >
          Ranks that poll like this are waiting for a message or for work. Look at what the sender
          does meanwhile; `sonde mpi` shows which ranks poll the most.
      - when: [mpi_call_bytes >= 256kB, mpi_call_share >= 40%]
        advice: >
          That call moves {mpi_call_bytes} each time, so bandwidth counts. Send less, or start the transfer
          early with a nonblocking call and compute meanwhile. Between nodes, check that MPI uses the fast fabric.
      - when: []

  - id: mpi-imbalance
    meaning: >
      Some ranks compute for longer than the others, which wait for them inside MPI. The cost is the
      slowest rank's lead over the mean: what an even split would save.
    topic: waiting inside MPI
    applies: [uses_mpi = 1, mpi_profile = 1]
    when: imbalance >= 10%
    part_of: [mpi-late-sender, mpi-late-receiver]
    explains: [mpi-bound, node-imbalance, cpu-underused]
    loss: rank_imbalance_time
    title: The rest wait for {slow_ranks}
    blame: waiting for {slow_ranks}
    evidence:
      - "{Slow_ranks} worked for {slow_rank_time} {when}, and the typical rank for {typical_rank_time}."
      - That is on {slow_rank_node}.
      - The others waited in {imbalance_call}.
    advice: &divide
      - Divide the work more evenly, or make parallel what only {slow_ranks} can do now.
      - If all do get the same work, run once with --exclude={slow_rank_node}, and report that node if it helps.
    cases:
      - when: [ranks_take_turns = 1, imbalance >= 15%]
        title: Each step waits for its slowest rank
        blame: steps that wait for their slowest rank
        evidence:
          - Ranks waited for the last one to reach a collective for {imbalance} of the time {when}, though the totals of their work differ far less.
          - Most of it was in {late_member_call}, {late_member_each} at a time.
          - "{Late_member_rank} came last for {late_member_rank_share} of that."
        advice: >
          Balance the work between each two collectives, and not just over the run. Or let ranks
          run ahead: drop barriers, reduce less often, or use MPI_Iallreduce and wait for it later.
      - when: [load_balance < 87%, slow_rank_lead < 10%]
        title: Too little work for {idle_ranks}
        blame: ranks with too little work
        evidence:
          - Most ranks worked for about {typical_rank_time} {when}, but {idle_ranks} far less.
          - The waiting was in {imbalance_call}.
        advice: >
          Choose a number of ranks that divides the problem evenly. A rank that only hands out work
          can take a share of it too.
      - when: [load_balance < 87%, slow_node_lead >= 70%]
        title: The rest wait for the ranks on {slow_rank_node}
        blame: the ranks on {slow_rank_node}
        evidence:
          - "{Slow_ranks} worked for up to {slow_rank_time} {when}, and the typical rank for {typical_rank_time}."
          - All ranks on {slow_rank_node} are slow, so it may be the node.
          - The others waited in {imbalance_call}.
        advice: >
          Run once with --exclude={slow_rank_node}. If that helps, report the node to your support
          desk. If the same ranks are still slow, divide the work more evenly.
      - when: [load_balance < 87%, slow_node_lead < 30%]
        evidence:
          - "{Slow_ranks} worked for {slow_rank_time} {when}, and the typical rank for {typical_rank_time}."
          - "That is probably more work: the other ranks on {slow_rank_node} kept the usual pace."
          - The others waited in {imbalance_call}.
        advice: Divide the work more evenly, or make parallel what only {slow_ranks} can do now.
      - when: load_balance < 87%

  - id: mpi-late-sender
    meaning: >
      Ranks wait in a receive, a probe or a wait for a message that has not been sent yet. Waits
      under 0.05 ms are latency, and do not count.
    topic: late senders and receivers
    applies: [uses_mpi = 1, mpi_profile = 1]
    when: late_senders >= 8%
    part_of: mpi-imbalance
    explains: [mpi-bound, cpu-underused]
    loss: late_sender_time
    title: Messages are sent late
    blame: messages that were sent late
    evidence:
      - "{Late_sender_waiter} waited {late_sender_rank_time} for {late_sender_rank} to send, in {late_sender_call}."
      - Such waits last {late_sender_each} each, and took {late_senders} of all ranks' time {when}.
    advice: >
      On {late_sender_rank}, compute what the others need first and send it at once. On the receiving side,
      post an MPI_Irecv and do other work before the wait.
    cases:
      - when: late_sender_rank_in_files >= 50%
        title: Messages are sent late, after file I/O
        blame: senders that are in file calls
        advice: >
          It is in file calls meanwhile. Send before reading or writing, or let the ranks do their
          I/O at the same time; `sonde io` shows the files.
      - when: late_sender_from_imbalance = 1
        advice: *divide
      - when: [late_sender_rank_share < 40%, late_senders >= 25%]
        advice: >
          No one rank is to blame: each waits for the one before it, so they work in turn. Pass the
          data on in smaller pieces, so that the next can start sooner, or post all receives and
          sends (MPI_Irecv, MPI_Isend) before waiting for any.
      - when: []

  - id: mpi-late-receiver
    meaning: >
      A send cannot finish, because its receive has not been posted yet. MPI buffers only small
      messages, and never those of MPI_Ssend.
    topic: late senders and receivers
    applies: [uses_mpi = 1, mpi_profile = 1]
    when: late_receivers >= 8%
    part_of: mpi-imbalance
    explains: [mpi-bound, cpu-underused]
    loss: late_receiver_time
    title: Receives are posted late
    blame: receives that were posted late
    evidence:
      - "{Late_receiver_waiter} waited {late_receiver_rank_time} for {late_receiver_rank} to receive, in {late_receiver_call}."
      - Such waits last {late_receiver_each} each, and took {late_receivers} of all ranks' time {when}.
    advice: >
      On {late_receiver_rank}, post the receive with MPI_Irecv before the computing. Or send with
      MPI_Isend, and wait only when the buffer is needed again.
    cases:
      - when: late_receiver_rank_in_files >= 50%
        title: Receives are posted late, after file I/O
        blame: receivers that are in file calls
        advice: >
          It is in file calls meanwhile. Let the ranks write their own parts at the same time
          (MPI-IO, parallel HDF5), or send with MPI_Isend and go on.
      - when: []

  - id: mpi-small-messages
    meaning: >
      The ranks make very many MPI calls that move little. Each pays the full latency, so their
      number sets the time.
    topic: waiting inside MPI
    applies: [uses_mpi = 1, mpi_profile = 1]
    when: [in_small_calls >= 15%, small_call_rate >= 1000]
    explains: mpi-bound
    loss: small_call_time
    title: Very many small messages
    blame: small messages
    evidence:
      - "{small_calls} short calls, {small_call_rate} a second on each rank, took {in_small_calls} of the time {when}."
      - Each moves {small_call_bytes}.
      - The costliest is {small_call}.
    advice: >
      Send all that goes to one rank in one message, from a buffer or with a derived datatype.
      Up to a few kB, a message takes hardly longer than an empty one.
    cases:
      - when: small_call_is_collective = 1
        title: Very many small collectives
        blame: small collectives
        advice: >
          Put several values into one call, test for convergence only every few steps, and drop
          barriers that the result does not need.
      - when: []

  - id: mpi-hang
    meaning: >
      In a running or killed job, ranks sit in calls that nothing will complete. A wait for a rank
      that still computes, or does I/O, is no hang.
    applies: [uses_mpi = 1, mpi_profile = 1]
    when: hang_time > 0s
    loss: hang_time
    severity: critical
    title: All ranks are stuck inside MPI
    verdict: hung for {hang_time}, with every rank inside MPI
    evidence:
      - "No call has returned for {hang_time}: {hang_calls}."
    advice:
      - Start with {hang_ranks}, in {hang_call}.
      - All ranks of a communicator must make the same collectives in the same order, and each receive needs a send with its tag.
      - If the calls do match, suspect the network.
    cases:
      - when: deadlock_in_sends = 1
        title: &deadlock Deadlock of {hang_ranks}
        verdict: &deadlocked hung for {hang_time} in a deadlock of {hang_ranks}
        evidence: &circle
          - "They have waited for each other for {hang_time}: {hang_calls}."
        advice: >
          Each sends before it receives, which works only while messages are small enough for MPI
          to buffer. Replace {hang_call} and its receive with MPI_Sendrecv, or post an MPI_Irecv first.
      - when: deadlock = 1
        title: *deadlock
        verdict: *deadlocked
        evidence: *circle
        advice: >
          Check that the tags match. If each receives before it sends, replace {hang_call} and
          its send with MPI_Sendrecv, or with MPI_Irecv and a wait after the send.
      - when: hang_on_leaver = 1
        title: Ranks wait for {hang_ranks}, which will not answer
        verdict: hung for {hang_time}, waiting for {hang_ranks}
        evidence:
          - "{Hang_ranks} ended or reached MPI_Finalize, but for {hang_time} {hang_calls}."
          - That is on {hang_nodes}.
        advice: >
          Find why {hang_ranks} skipped the partner of {hang_call}: an early return, an error path, or
          a loop count that differs. After an error, call MPI_Abort.
      - when: hang_on_sleeper = 1
        title: Ranks wait for {hang_ranks}, stuck outside MPI
        verdict: hung for {hang_time}, waiting for {hang_ranks}
        evidence:
          - "{Hang_ranks} did nothing for {hang_time}, outside MPI, while {hang_calls}."
          - That is on {hang_nodes}.
        advice: >
          Look at {hang_ranks} with `gdb -p PID` while it lasts (`sonde mpi` has the PID). A sleep, a lock,
          a read from stdin or a server that does not answer can keep it from the partner of {hang_call}.
      - when: []

  - id: link-saturated
    meaning: A node's network link is full, and the job waits for it.
    topic: network links
    applies: link_peak >= 10MB/s
    when: link_full >= 30%
    overall: extent >= 5%
    explains: [mpi-bound, io-bound, cpu-underused]
    loss: communication_time
    title: The network link is full
    blame: a full network link
    evidence:
      - The link ran at over 85% of its {link_speed} for {link_full} of the time {when}, on {full_link_names}.
      - CPU use falls whenever network traffic rises (correlation {cpu_against_network}).
    advice: >
      Check that MPI and the file system use the fast fabric and not Ethernet. Otherwise send less,
      or spread the traffic over more nodes.
    cases:
      - when: [link_speed_guessed = 0, communicating >= 10%]
      # Ranks that spin while they wait hide the cost.
      - when: [link_speed_guessed = 0, link_full >= 50%]
        severity: warning
        verdict: filled its network link, at {link_speed}
      - when: [link_full >= 50%, communicating >= 20%]
        title: The network link seems to be full
        evidence: &guessed
          - Traffic stayed just under {link_speed}, a standard link speed, for {link_full} of the time {when}, on {full_link_names}.
          - CPU use falls whenever network traffic rises (correlation {cpu_against_network}).
      - when: link_full >= 80%
        severity: note
        title: The network link seems to be full
        evidence: *guessed

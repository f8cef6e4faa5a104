rules:
  - id: mpi-bound
    meaning: The ranks spend much of their time inside MPI. They spin there, so the CPU looks busy.
    topic: waiting inside MPI
    applies: uses_mpi = 1
    when: in_mpi >= 25%
    loss: mpi_seconds
    title: Much time inside MPI
    blame: communication
    evidence:
      - The ranks were inside MPI for {in_mpi} of the time {when}.
    advice: >
      Try half as many ranks, and compare the two runs with `sonde compare`. If the time hardly
      changes, the smaller size is the one to use.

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

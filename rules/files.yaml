rules:
  - id: io-bound
    meaning: The job spends much of its time reading, writing or waiting for files.
    topic: file I/O
    when: in_files >= 15%
    unless: swapping
    explains: [gpu-starved, cpu-underused]
    loss: file_time
    title: Waiting for files
    blame: file I/O
    evidence:
      - File operations took {in_files} of the time {when}.
      - It wrote {bytes_written}, at {io_write} on each node.
      - It read {bytes_read}, at {io_read} on each node.
      - CPU use falls whenever file traffic rises (correlation {cpu_against_files}).
    advice: >
      Read and write less, and in larger pieces. Keep scratch files on a local disk or in /dev/shm.

  - id: io-frequent-checkpoints
    meaning: The job stops to write at short, regular intervals.
    topic: file I/O
    when: [checkpoints >= 5, in_files >= 10%]
    explains: [io-bound, cpu-underused]
    loss: checkpoint_saving
    title: Too many checkpoints
    blame: frequent checkpoints
    evidence:
      - It stops every {period} to write, {checkpoints} times {when}.
      - Each checkpoint has {checkpoint_bytes} and takes {checkpoint_time}.
    advice: >
      Write a tenth as often. That saves {checkpoint_saving}, and a crash could then lose ten cycles
      of {period}.
    cases:
      - when: period <= 30m

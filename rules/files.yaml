rules:
  - id: io-bound
    meaning: The job spends much of its time reading, writing or waiting for files.
    topic: file I/O
    when: in_files >= 15%
    unless: swapping
    explains: [gpu-starved, cpu-underused, node-imbalance]
    loss: file_time
    title: Waiting for files
    blame: file I/O
    evidence:
      - File operations took {in_files} of the time {when}.
      - It wrote {bytes_written}.
      - It read {bytes_read}.
      - That is {file_rate} while they last.
      - "{bytes_from_storage} came from storage, by mapped files or asynchronous calls."
      - It made metadata operations at {metadata_rate}.
      - "{costliest_files} takes {costliest_files_share} of the time in file calls."
      - The other ranks waited {mpi_file_wait} in MPI for those that were in file calls.
      - CPU use falls whenever file traffic rises (correlation {cpu_against_files}).
    advice: >
      Read and write less, or use faster storage: a local disk or /dev/shm for scratch files.
      `sonde io` shows the files and the calls.

  - id: io-frequent-checkpoints
    meaning: The job stops to write at short, regular intervals.
    topic: file I/O
    when: [checkpoints >= 5, in_files >= 10%, in_files <= 80%]
    explains: [io-bound, cpu-underused]
    loss: checkpoint_saving
    title: Too many checkpoints
    blame: frequent checkpoints
    evidence:
      - It stops every {period} to write, {checkpoints} times {when}.
      - Each checkpoint has {checkpoint_bytes} and takes {checkpoint_time}.
      - Most goes to {most_written_files}.
    advice: >
      Write a tenth as often. That saves {checkpoint_saving}, and a crash could then lose ten cycles
      of {period}.
    cases:
      - when: period <= 30m

  - id: io-metadata
    meaning: >
      Opening, closing, inspecting and removing files takes more of the time than their data does.
      On a parallel file system each such call goes to a server that all users share.
    topic: single files
    explains: io-bound
    loss: per_file_time
    title: Too many file operations
    blame: opening and inspecting files
    evidence:
      - "{metadata_count} opens, stats and the like take {metadata_share} of the time in file calls."
      - They take longest on {metadata_files}.
      - Those are {metadata_file_count} files.
    advice: >
      Use a few large files (tar, HDF5, SQLite) in place of many small ones, and keep a file open
      instead of reopening it. Put what remains on a local disk or in /dev/shm.
    cases:
      - when: [llio_shared_metadata >= 40%, llio_time >= 1m]
        severity: warning
        verdict: spent {llio_shared_metadata} of its I/O time on metadata in the shared temporary area
        title: Metadata operations in the shared temporary area
        evidence:
          - Metadata operations in SharedTmp take {llio_shared_metadata} of the {llio_time} in all areas.
          - The costliest are {llio_shared_calls}.
        advice: >
          Put files that only one node uses in the node temporary area (LocalTmp, $PJM_LOCALTMP),
          where these operations stay on one storage node. Create and remove fewer files in SharedTmp.
      - when: [llio_cache_metadata >= 40%, llio_time >= 1m]
        severity: warning
        verdict: spent {llio_cache_metadata} of its I/O time on metadata of the second-layer file system
        title: Metadata operations on the second-layer file system
        evidence:
          - Metadata operations in 2ndLayerCache take {llio_cache_metadata} of the {llio_time} in all areas.
          - The costliest are {llio_cache_calls}.
        advice: >
          Put scratch files in LocalTmp ($PJM_LOCALTMP), or in SharedTmp if several nodes need them.
          Distribute programs and inputs that every rank opens with llio_transfer.
      - when: [llio_local_metadata >= 40%, llio_time >= 1m]
        severity: warning
        verdict: spent {llio_local_metadata} of its I/O time on metadata in the node temporary area
        title: Metadata operations in the node temporary area
        evidence:
          - Metadata operations in LocalTmp take {llio_local_metadata} of the {llio_time} in all areas.
          - The costliest are {llio_local_calls}.
        advice: LocalTmp is already the fastest area for them, so use fewer and larger files.
      - when: [metadata_share >= 30%, metadata_count >= 500, in_files >= 3%]
      - when: [per_file_share >= 30%, tiny_file_share >= 15%, tiny_file_count >= 500, in_files >= 3%]
        title: Too many small files
        blame: a great many small files
        evidence:
          - It opened files {tiny_file_count} times for just {tiny_file_size} each.
          - Their data takes {tiny_file_share} of the time in file calls, and opens, stats and the like {metadata_share}.
          - They take longest on {tiny_file_files}.
      - when: [file_records = 0, io_meta >= 1000, file_traffic < 20MB/s, in_files >= 3%]
        evidence: Each node made metadata operations at {io_meta} {when}, and moved only {file_traffic}.

  - id: io-sync
    meaning: The job keeps waiting for its data to reach the disk.
    topic: single files
    when: [sync_share >= 30%, sync_count >= 20, in_files >= 3%]
    # Data that is synced once for each checkpoint would have to be written anyway.
    unless: io-frequent-checkpoints
    explains: io-bound
    loss: sync_time
    title: Syncing too often
    blame: syncing files
    evidence:
      - "{sync_count} calls of fsync or its kin take {sync_share} of the time in file calls."
      - That is one for each {sync_size}, above all on {sync_files}.
    advice: >
      Sync only what must survive a crash of the node, once, at its end. In a database, put many
      changes in one transaction.

  - id: io-small-requests
    meaning: The job reads or writes in pieces so small that the calls cost more than the data.
    topic: single files
    explains: [io-bound, system-time]
    loss: small_time
    title: Very small reads and writes
    blame: small reads and writes
    evidence:
      - It made {small_count} requests of {small_size} on average, above all to {small_files}.
      - Their overhead is about {small_share} of the time in file calls.
    advice: >
      Gather the data into requests of 1 MiB or more: give streams a larger buffer (setvbuf), and
      do not flush after each record.
    cases:
      - when: [llio_tiny_share >= 30%, llio_time >= 1m]
        severity: warning
        verdict: spent {llio_tiny_share} of its I/O time on requests under 4 KiB
        evidence: "{llio_tiny_count} requests under 4 KiB take {llio_tiny_share} of the {llio_time} in all areas."
      - when: [small_share >= 30%, small_count >= 1000, in_files >= 3%]

  - id: io-random
    meaning: The job jumps about in its files, so that read-ahead and write-behind cannot help.
    topic: single files
    when: [random_share >= 30%, random_count >= 500, in_files >= 3%]
    explains: io-bound
    loss: random_time
    title: Reads or writes in no order
    blame: random access to files
    evidence:
      - About {random_count} requests of {random_size} come in no order, above all in {random_files}.
      - They take {random_share} of the time in file calls.
    advice: >
      Go through the file in order, or read it into memory once. Failing that, copy it to a local
      SSD or to /dev/shm first.

  - id: io-reread
    meaning: The same data is read again and again.
    topic: single files
    explains: io-bound
    loss: reread_time
    title: The same data is read many times
    blame: reading the same data again
    evidence:
      - It read {reread_bytes} that it had read before, above all from {reread_files}.
      - That takes {reread_share} of the time in file calls.
    advice: Read it once and keep it in memory. Under MPI, read it on one rank and broadcast it.
    cases:
      - when: [reread_share >= 30%, reread_bytes >= 10MB, in_files >= 3%]

  - id: io-cache-misses
    meaning: Most reads through LLIO's cache find nothing there, and go on to the second layer.
    scope: job
    applies: llio_time >= 1m
    when: [llio_cache_misses >= 50%, llio_cache_data >= 40%]
    severity: warning
    title: LLIO's cache is often missed
    verdict: missed LLIO's cache in {llio_cache_misses} of its look-ups
    evidence: >
      {llio_cache_misses} of the look-ups missed, and data through the cache takes {llio_cache_data}
      of the {llio_time} in all areas.
    advice: >
      Leave the cache more room by asking for smaller temporary areas. Copy input that is read
      repeatedly into LocalTmp or SharedTmp first.

  - id: io-one-rank
    meaning: One rank does nearly all the I/O, while the others wait for it.
    topic: single files
    applies: ranks >= 2
    when: [heaviest_rank_share >= 80%, rank_skew_share >= 25%, in_files >= 3%]
    explains: io-bound
    loss: rank_skew_time
    title: Rank {heaviest_rank} does the I/O for all
    blame: I/O that goes through one rank
    evidence:
      - Rank {heaviest_rank} moved {heaviest_rank_bytes}, {heaviest_rank_share} of the data of all {ranks} ranks.
    advice: >
      Let the ranks read and write their own parts, with collective MPI-IO, parallel HDF5 or a file
      for each node.

  - id: io-straggler
    meaning: One rank takes far longer than the others over about the same amount of I/O.
    topic: single files
    applies: ranks >= 2
    when: [slowest_rank_slowness >= 2.5, slowest_rank_load <= 1.5, rank_skew_share >= 25%, in_files >= 3%]
    unless: io-one-rank
    explains: io-bound
    loss: rank_skew_time
    title: Rank {slowest_rank} is slow at I/O
    blame: one rank's slow I/O
    evidence:
      - Rank {slowest_rank} spent {slowest_rank_time} in file calls, and the others {other_ranks_time} each, on no less data.
      - It ran on {slowest_rank_node}.
    advice: >
      Run it again. If the same node or file is slow, report that to your support desk.

  - id: io-slow-target
    meaning: Files on one storage target take far longer than like files on the others.
    explains: [io-straggler, io-bound]
    loss: slow_target_time
    title: "{slow_target} is slow"
    blame: a slow storage target, {slow_target}
    evidence:
      - Data on {slow_target} took {slow_target_slowness} times as long as on the median target.
      - It holds {slow_target_files} of the job's files.
    advice: >
      This is not the job's fault. Report {slow_target} to your support desk. Until it is mended,
      keep new files off it (`lfs setstripe -o` or a pool).
    cases:
      - when: [slow_target_slowness >= 3, llio_time >= 1m]
        severity: warning
        title: One storage node is slow
        verdict: spent {slow_target_slowness} times as long on {slow_target} as on the others
        evidence: It spent {slow_target_slowness} times as long on {slow_target} as on the median one.
        advice: >
          Check whether one rank or one shared file has most of the I/O, and spread it with
          --llio stripe-count. If the work is even, report {slow_target} to your support desk.
      - when: [slow_target_slowness >= 3, in_files >= 3%]

  - id: io-striping
    meaning: >
      A large file that many ranks share lies on a single Lustre target. That target's speed bounds
      them all, and MPI-IO sends all the data through one rank.
    topic: single files
    applies: ranks >= 2
    when: [narrow_share >= 30%, in_files >= 3%]
    explains: [io-one-rank, io-bound]
    loss: narrow_time
    title: A large shared file has one stripe
    blame: a shared file with a stripe count of 1
    evidence:
      - "{narrow_files} has a stripe count of 1, so {narrow_bytes} went through a single storage target."
    advice: >
      Before the file is created, run `lfs setstripe -c 16` on its directory (up to one stripe for
      each node), or set the MPI-IO hint striping_factor.

  - id: io-no-collectives
    meaning: Ranks make many small, independent MPI-IO calls on a file that they share.
    topic: single files
    applies: ranks >= 2
    when: [independent_share >= 30%, independent_count >= 1000, in_files >= 3%]
    explains: [io-small-requests, io-bound]
    loss: independent_time
    title: MPI-IO without collectives
    blame: small independent MPI-IO calls
    evidence:
      - The ranks made {independent_count} independent calls of {independent_size} on {independent_files}, and no collective one.
    advice: >
      Use MPI_File_write_all and MPI_File_read_all, or H5FD_MPIO_COLLECTIVE in HDF5, so that MPI
      can join the pieces.

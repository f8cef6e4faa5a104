! Uses every Fortran form of MPE's logging interface.
      program logged
      implicit none
      include 'mpif.h'
      include 'mpe_logf.h'
      integer rank, ranks, code, first, last, tick, spare, place
      character*32 payload
      character*40 name

      call MPI_Init(code)
      call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
      call MPI_Comm_size(MPI_COMM_WORLD, ranks, code)
      code = MPE_Init_log()
      if (MPE_Initialized_logging() .ne. 1) stop 1
      code = MPE_Log_get_state_eventIDs(first, last)
      code = MPE_Log_get_solo_eventID(tick)
      spare = MPE_Log_get_event_number()
      name = 'Outer'
      if (rank .eq. 0) then
         code = MPE_Describe_state(1, 2, name, 'red')
         code = MPE_Describe_info_state(first, last, 'Inner', 'blue',
     &                                  '%d %s')
         code = MPE_Describe_event(tick, 'Tick', 'green')
         code = MPE_Describe_info_event(spare, 'Spare', 'gray', ' ')
      end if
      code = MPE_Log_sync_clocks()

      code = MPE_Log_event(1, 0, '')
      code = MPE_Log_bare_event(first)
      payload = ' '
      place = 0
      code = MPE_Log_pack(payload, place, 'd', 1, rank)
      code = MPE_Log_pack(payload, place, 's', 2, 'ok')
      if (code .ne. MPE_LOG_OK) stop 2
      code = MPE_Log_info_event(last, payload)
      code = MPE_Log_event(tick, 0, 'label   ')
      code = MPE_Log_event(spare, 0, ' ')
      code = MPE_Log_send(mod(rank + 1, ranks), 7, 4)
      call MPI_Barrier(MPI_COMM_WORLD, code)
      code = MPE_Log_receive(mod(rank + ranks - 1, ranks), 7, 4)
      code = MPE_Log_event(2, 0, '')
      code = MPE_Stop_log()
      code = MPE_Log_bare_event(tick)
      code = MPE_Start_log()

      name = 'fortran'
      code = MPE_Finish_log(name)
      call MPI_Finalize(code)
      end

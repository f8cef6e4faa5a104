! The same calls as ring.c, through the binding that HEADER, MODULE or MODERN chooses.
program ring
#if defined(MODERN)
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
#elif defined(MODULE)
  use mpi
  implicit none
  integer :: requests(2)
#else
  implicit none
  include 'mpif.h'
  integer :: requests(2)
#endif
  integer :: rank, ranks, sums(4), sent(3), got(3), i, e

  call MPI_Init(e)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, e)
  sums = rank + 1
  sent = rank + 1
  do i = 1, 2
    call MPI_Irecv(got, 3, MPI_INTEGER, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, requests(1), e)
    call MPI_Isend(sent, 3, MPI_INTEGER, mod(rank + 1, ranks), 1, MPI_COMM_WORLD, requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
    call MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
  end do
  call MPI_Sendrecv(got, 2, MPI_INTEGER, rank, 2, sent, 2, MPI_INTEGER, rank, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e)
  call MPI_Barrier(MPI_COMM_WORLD, e)
  print '(i0, 1x, i0, 1x, i0)', rank, sums(4), sent(2)
  call MPI_Finalize(e)
end program

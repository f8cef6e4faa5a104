! The loop of messages in mpi_calls.c, for its main() to time.
subroutine messages_in_fortran(rounds) bind(C)
  use mpi
  implicit none
  integer :: rounds, requests(2), sent(1), got(1), i, e

  do i = 1, rounds
    sent = i
    call MPI_Irecv(got, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, requests(1), e)
    call MPI_Isend(sent, 1, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, requests(2), e)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, e)
  end do
end subroutine

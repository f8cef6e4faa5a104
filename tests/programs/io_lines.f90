! Writes 1,000 lines of 10 bytes to the file "out", and reads them back.
program io_lines
  implicit none
  integer :: i, number
  open (10, file="out")
  write (10, "(i9)") (i, i = 1, 1000)
  close (10)
  open (10, file="out")
  read (10, *) (number, i = 1, 1000)
  if (number /= 1000) error stop
end program

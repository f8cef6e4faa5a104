# The programs that test the probe's MPI part, for each MPI that is installed.
function(mpi_program name compiler source)
  find_program(path_of_${compiler} ${compiler})
  if(NOT path_of_${compiler})
    return()
  endif()
  set(source ${CMAKE_CURRENT_LIST_DIR}/mpi/${source})
  add_custom_command(OUTPUT programs/${name}
                     DEPENDS ${source} ${PROJECT_SOURCE_DIR}/src/probe/mpi/abi.h
                     COMMAND ${CMAKE_COMMAND} -E make_directory programs
                     COMMAND ${path_of_${compiler}} -g -w -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR}/src
                             ${source} ${ARGN} -o programs/${name})
  add_custom_target(program_${name} ALL DEPENDS programs/${name})
endfunction()

# Among them they use each way in which a program can hold the address of a function.
foreach(mpi IN ITEMS openmpi mpich)
  mpi_program(abi.${mpi} mpicc.${mpi} abi.c -ldl)
  mpi_program(calls.${mpi} mpicc.${mpi} calls.c)
  mpi_program(faults.${mpi} mpicc.${mpi} faults.c)
  mpi_program(hazards.${mpi} mpicc.${mpi} hazards.c -fno-pie -no-pie -pthread -ldl)
  mpi_program(ring.${mpi} mpicc.${mpi} ring.c -O2 -fno-plt -Wl,-z,relro,-z,now)
  mpi_program(ring.${mpi}.so mpicc.${mpi} ring.c -O2 -fPIC -shared)
  foreach(binding IN ITEMS HEADER MODULE MODERN)
    mpi_program(ring_${binding}.${mpi} mpif90.${mpi} ring.F90 -O2 -D${binding})
  endforeach()
endforeach()

mpi_program(libstranger.so cc stranger.c -fPIC -shared)
mpi_program(libwrong_clock.so cc wrong_clock.c -fPIC -shared)
mpi_program(libtool.so cc stranger.c -fPIC -shared -DTOOL)
mpi_program(stranger cc stranger.c -DPROGRAM
            -L${CMAKE_CURRENT_BINARY_DIR}/programs -lstranger
            -Wl,-rpath,${CMAKE_CURRENT_BINARY_DIR}/programs)
add_dependencies(program_stranger program_libstranger.so)

add_executable(program_watch ${CMAKE_CURRENT_LIST_DIR}/mpi/watch.c)
target_link_libraries(program_watch PRIVATE record)
set_target_properties(program_watch PROPERTIES OUTPUT_NAME watch
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)

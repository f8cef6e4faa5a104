# build/tests/programs/ranks.MPI, for each MPI that is installed. Tests skip the others.
pkg_check_modules(MPI_openmpi QUIET IMPORTED_TARGET ompi-c)
pkg_check_modules(MPI_mpich QUIET IMPORTED_TARGET mpich)
foreach(mpi IN ITEMS openmpi mpich)
  if(MPI_${mpi}_FOUND)
    add_executable(program_ranks_${mpi} ${CMAKE_CURRENT_LIST_DIR}/mpi/ranks.c)
    target_link_libraries(program_ranks_${mpi} PRIVATE PkgConfig::MPI_${mpi} Threads::Threads)
    set_target_properties(program_ranks_${mpi} PROPERTIES OUTPUT_NAME ranks.${mpi}
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
  endif()
endforeach()

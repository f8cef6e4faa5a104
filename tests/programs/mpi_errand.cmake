# build/tests/programs/errand.MPI. Its call sites need line tables in any kind of build.
foreach(mpi IN ITEMS openmpi mpich)
  if(MPI_${mpi}_FOUND)
    add_executable(program_errand_${mpi} ${CMAKE_CURRENT_LIST_DIR}/mpi/errand.c)
    target_compile_options(program_errand_${mpi} PRIVATE -g)
    target_link_libraries(program_errand_${mpi} PRIVATE PkgConfig::MPI_${mpi})
    set_target_properties(program_errand_${mpi} PROPERTIES OUTPUT_NAME errand.${mpi}
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
  endif()
endforeach()

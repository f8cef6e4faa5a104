# Programs for the stand-ins for MPE and Darshan. They link as an old makefile would, with no run
# path. The tests build more with mpecc and mpefc.
function(compat_program name source)
  add_executable(program_${name} ${CMAKE_CURRENT_LIST_DIR}/mpi/${source})
  target_include_directories(program_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(program_${name} PRIVATE -g)
  target_link_libraries(program_${name} PRIVATE ${ARGN})
  set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
endfunction()

compat_program(regions regions.c)
pkg_check_modules(MPI_openmpi QUIET IMPORTED_TARGET ompi-c)
pkg_check_modules(MPI_mpich QUIET IMPORTED_TARGET mpich)
foreach(mpi IN ITEMS openmpi mpich)
  if(MPI_${mpi}_FOUND)
    compat_program(shared_file.${mpi} shared_file.c PkgConfig::MPI_${mpi})
    compat_program(logged.${mpi} logged.c -L${PROJECT_BINARY_DIR}/lib -lmpe PkgConfig::MPI_${mpi}
                   Threads::Threads)
    add_dependencies(program_logged.${mpi} sonde-mpe)
  endif()
endforeach()

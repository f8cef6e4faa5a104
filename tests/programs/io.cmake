# Other builds of the programs that test the probe. A test is skipped if its compiler is missing.
function(io_program name compiler source)
  find_program(compiler_${name} ${compiler})
  if(NOT compiler_${name})
    return()
  endif()
  set(source ${CMAKE_CURRENT_LIST_DIR}/${source})
  add_custom_command(OUTPUT programs/${name} DEPENDS ${source}
                     COMMAND ${CMAKE_COMMAND} -E make_directory programs
                     COMMAND ${compiler_${name}} ${source} ${ARGN} -o programs/${name})
  add_custom_target(program_${name} ALL DEPENDS programs/${name})
endfunction()

target_sources(program_io_stand_ins PRIVATE ${PROJECT_SOURCE_DIR}/src/probe/stand_in.c)
target_include_directories(program_io_stand_ins PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(program_io_forms PRIVATE rt)
io_program(io_forms_unoptimised gcc io_forms.c -D_GNU_SOURCE -O0 -lrt)
io_program(io_forms_fortified gcc io_forms.c -D_GNU_SOURCE -O2 -D_FORTIFY_SOURCE=2 -lrt)
io_program(io_forms_64 gcc io_forms.c -D_GNU_SOURCE -O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 -lrt)
io_program(io_forms_asan gcc io_forms.c -D_GNU_SOURCE -O1 -fsanitize=address -lrt)
io_program(io_lines_cpp g++ io_lines.cpp)
io_program(io_lines_fortran gfortran io_lines.f90)

add_library(slow_disk SHARED programs/slow_disk/slow_disk.c)
target_link_libraries(program_file_load PRIVATE slow_disk)

if(NOT SONDE_SANITIZE)
  add_executable(program_file_load_static programs/file_load.c)
  target_link_libraries(program_file_load_static PRIVATE Threads::Threads -static)
  set_target_properties(program_file_load_static PROPERTIES OUTPUT_NAME file_load_static
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
endif()

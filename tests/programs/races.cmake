# The probe, MPE's logging and the recorder's reader in one program, under ThreadSanitizer. Only
# `make test` builds it.
set(here ${CMAKE_CURRENT_LIST_DIR}/races)
set(src ${PROJECT_SOURCE_DIR}/src)

file(GLOB watched ${src}/compat/companion_client.c ${src}/compat/twin.c ${src}/compat/mpe/e*.c
     ${src}/compat/mpe/log.c ${src}/compat/mpe/payload.c ${src}/record/probe_*.c)
add_library(probe_for_races STATIC EXCLUDE_FROM_ALL ${probe_sources} ${watched})
target_include_directories(probe_for_races PUBLIC ${src} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(probe_for_races PRIVATE PROBE_PLAIN_C)
# Its fences only order atomic accesses, which ThreadSanitizer has no need to know.
target_compile_options(probe_for_races PUBLIC -fsanitize=thread
                       PRIVATE -O0 -g1 -w -U_FORTIFY_SOURCE)
set_target_properties(probe_for_races PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_library(fake_mpi SHARED EXCLUDE_FROM_ALL ${here}/fake_mpi.c)
add_executable(program_races EXCLUDE_FROM_ALL ${here}/main.c ${here}/one_mapping.c ${here}/work.c)
# The wrappers stay inside the program, or the sanitizer's own calls would reach them.
target_link_libraries(program_races PRIVATE -Wl,--whole-archive probe_for_races -Wl,--no-whole-archive
                      model wire fake_mpi Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(program_races PRIVATE -fsanitize=thread LINKER:--exclude-libs,ALL
                    LINKER:--wrap=probe_is_running,--wrap=probe_member_join,--wrap=mpi_attach
                    LINKER:--wrap=mmap,--wrap=mremap,--wrap=munmap,--wrap=syscall)
set_target_properties(program_races PROPERTIES OUTPUT_NAME races
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)

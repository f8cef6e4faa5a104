# The probe is loaded into programs of every kind, so it needs only libc and is never sanitized.
file(GLOB probe_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c
     ${CMAKE_CURRENT_LIST_DIR}/io/*.c ${CMAKE_CURRENT_LIST_DIR}/mpi/*.c)
add_library(probe_objects OBJECT ${probe_sources})
target_include_directories(probe_objects PUBLIC ${PROJECT_SOURCE_DIR}/src)
set_target_properties(probe_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden)
# libc's headers say that paths are never NULL, but programs do pass NULL and get EFAULT.
# A cancelled thread unwinds through the wrappers.
target_compile_options(probe_objects PRIVATE -Wconversion -O2 -fno-sanitize=all -U_FORTIFY_SOURCE
                       -fno-delete-null-pointer-checks -fasynchronous-unwind-tables)
# Lazy binding would take kilobytes of a signal handler's stack. Each extra segment slows every start.
# A wrapper that hands over to another must not reach a function of that name in the program.
target_link_options(probe_objects INTERFACE -fno-sanitize=all
                    LINKER:-z,now,-z,nodelete,-z,noseparate-code,--as-needed
                    LINKER:-Bsymbolic-functions)

add_library(sonde-probe SHARED)
target_link_libraries(sonde-probe PRIVATE probe_objects)
set_target_properties(sonde-probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(sonde sonde-probe)

# The probe once more, under Darshan's name, with the hook that starts its own recorder.
add_library(darshan SHARED src/compat/darshan.c src/compat/twin.c)
target_link_libraries(darshan PRIVATE probe_objects ${CMAKE_DL_LIBS})
target_compile_options(darshan PRIVATE -Wconversion -fno-sanitize=all)
target_link_options(darshan PRIVATE LINKER:--wrap=probe_is_running)
set_target_properties(darshan PROPERTIES C_VISIBILITY_PRESET hidden SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/darshan)
add_dependencies(sonde darshan)

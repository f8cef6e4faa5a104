find_package(Threads REQUIRED)
add_executable(sonde-phases ${CMAKE_CURRENT_LIST_DIR}/phases.c)
target_compile_options(sonde-phases PRIVATE -Wconversion)
target_link_libraries(sonde-phases PRIVATE base Threads::Threads)

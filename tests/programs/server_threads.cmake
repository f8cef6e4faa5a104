# The server under ThreadSanitizer, for e2e/test_server_threads.py. Only `make test` builds it. The
# folders that its threads run are compiled again, and all else comes from the libraries.
add_executable(sonde-site-threads EXCLUDE_FROM_ALL)
foreach(library sonde-site server centre store_db store wire base model analysis trace report)
  get_target_property(sources ${library} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/embedded/|^src/absent/")
  target_sources(sonde-site-threads PRIVATE ${sources})
endforeach()
target_include_directories(sonde-site-threads SYSTEM PRIVATE ${DW_INCLUDE_DIRS})
target_compile_options(sonde-site-threads PRIVATE -O1 -g1 -fsanitize=thread)
target_link_options(sonde-site-threads PRIVATE -fsanitize=thread)
target_link_libraries(sonde-site-threads PRIVATE cli server optional::CURL)
# clang-tidy would take each file twice.
set_target_properties(sonde-site-threads PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

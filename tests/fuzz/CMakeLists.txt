# fuzz_NAME.c is a target for libFuzzer. In any other build it is a unit test, which replays the
# files of inputs/NAME: its seeds, and every input that once made it fail.
file(GLOB helpers CONFIGURE_DEPENDS *.c)
list(FILTER helpers EXCLUDE REGEX "/(fuzz_[^/]*|replay\\.c)$")
if(NOT SONDE_SANITIZE MATCHES fuzzer)
  list(APPEND helpers replay.c)
endif()
add_library(fuzz_support STATIC ${helpers})
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_support PUBLIC server agent record)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(need CURL:clickhouse MICROHTTPD:server MICROHTTPD:wire OTF2:otf2)
  string(REPLACE ":" ";" need ${need})
  list(POP_FRONT need library name)
  if(NOT HAVE_${library})
    list(FILTER targets EXCLUDE REGEX "/fuzz_${name}\\.c$")
  endif()
endforeach()
foreach(source IN LISTS targets)
  get_filename_component(target ${source} NAME_WE)
  string(REGEX REPLACE "^fuzz_" "" name ${target})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE fuzz_support)
  if(SONDE_SANITIZE MATCHES fuzzer)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  endif()
  add_dependencies(unit_tests ${target})
  file(GLOB inputs CONFIGURE_DEPENDS inputs/${name}/*)
  add_test(NAME ${target} COMMAND ${target} ${inputs})
  set_tests_properties(${target} PROPERTIES LABELS unit TIMEOUT 300
                       ENVIRONMENT SONDE_SOURCE=${PROJECT_SOURCE_DIR})
endforeach()

# These loop up to the end of arrays that may be empty. Clang takes NULL + 0 for an overflow, which
# C2y defines and no compiler gets wrong.
if(SONDE_SANITIZE MATCHES fuzzer)
  foreach(library analysis report trace centre collect)
    target_compile_options(${library} PRIVATE -fno-sanitize=pointer-overflow)
  endforeach()
endif()

# The probe's own parsers, without its wrappers. clang-tidy sees them with the probe.
set(probe_parsers probe/environment.c probe/heritage.c probe/launchers.c probe/io/path.c
    compat/mpe/payload.c)
list(TRANSFORM probe_parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_library(probe_parsers OBJECT ${probe_parsers})
target_include_directories(probe_parsers PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
set_target_properties(probe_parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(fuzz_surroundings PRIVATE probe_parsers)

target_sources(fuzz_phrases PRIVATE ${PROJECT_SOURCE_DIR}/src/compat/mpe/payload.c)
target_include_directories(fuzz_phrases PRIVATE ${PROJECT_SOURCE_DIR}/include)

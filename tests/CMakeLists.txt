pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# tests/FOLDER/**/test_*.c tests src/FOLDER and links that library alone, which also proves that
# the folder uses nothing above it. Other C files in tests/FOLDER are that folder's test helpers.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
add_custom_target(unit_tests)
foreach(source IN LISTS unit_tests)
  string(REGEX MATCH "^[^/]+" folder ${source})
  string(REGEX REPLACE "/(test_)?" "_" name ${source})
  string(REGEX REPLACE "\\.c$" "" name ${name})
  file(GLOB helpers CONFIGURE_DEPENDS ${folder}/*.c)
  list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
  add_executable(test_${name} ${source} ${helpers})
  target_include_directories(test_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(test_${name} PRIVATE ${folder} PkgConfig::CMOCKA)
  add_dependencies(unit_tests test_${name})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300
                       ENVIRONMENT SONDE_SOURCE=${PROJECT_SOURCE_DIR})
endforeach()

add_subdirectory(fuzz)

# Programs that the end-to-end tests run under Sonde.
find_package(Threads REQUIRED)
file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(program_${name} ${source})
  target_link_libraries(program_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(program_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs)
endforeach()

file(GLOB special_builds CONFIGURE_DEPENDS programs/*.cmake)
foreach(script IN LISTS special_builds)
  include(${script})
endforeach()

file(GLOB end_to_end_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source IN LISTS end_to_end_tests)
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "^test_" "e2e_" test ${name})
  add_test(NAME ${test} COMMAND Python3::Interpreter -B -m unittest -v ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  set_tests_properties(${test} PROPERTIES LABELS e2e TIMEOUT 600
                       ENVIRONMENT SONDE_BUILD=${PROJECT_BINARY_DIR})
endforeach()

# These judge jobs by the CPU time that they get, and so need the machine to themselves.
set_tests_properties(e2e_planted e2e_mpi_findings PROPERTIES RUN_SERIAL ON)

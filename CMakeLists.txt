cmake_minimum_required(VERSION 3.20)
project(sonde VERSION 0.1.0 LANGUAGES C)

option(SONDE_TESTS "Build the tests and benchmarks" OFF)
option(SONDE_WERROR "Treat warnings as errors" OFF)
set(SONDE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

add_compile_definitions(_GNU_SOURCE SONDE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wformat=2 -Wno-format-nonliteral
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(SONDE_WERROR)
  add_compile_options(-Werror)
endif()
if(SONDE_SANITIZE)
  add_compile_options(-fsanitize=${SONDE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SONDE_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(KISSFFT REQUIRED IMPORTED_TARGET kissfft-float)
pkg_check_modules(DW REQUIRED libdw) # only its headers: it is loaded when needed
find_library(CSV_LIBRARY csv REQUIRED)
find_package(BZip2 REQUIRED)

include(cmake/library.cmake)
include(cmake/embed.cmake)

# Each folder links only the folders below it: see docs/architecture.md.
sonde_library(base USES m PkgConfig::YAJL)
sonde_library(model USES base)
sonde_library(wire USES base PkgConfig::ZSTD PkgConfig::ZLIB)
sonde_library(trace USES model)
sonde_library(collect USES model)
sonde_library(store USES model wire PkgConfig::SQLITE ${CMAKE_DL_LIBS})
sonde_library(formats USES model trace PkgConfig::ZLIB BZip2::BZip2 ${CSV_LIBRARY})
sonde_library(analysis USES model trace PkgConfig::YAML PkgConfig::KISSFFT)
sonde_library(report USES model trace)
sonde_library(record USES collect wire store)

target_include_directories(store SYSTEM PRIVATE ${DW_INCLUDE_DIRS})

foreach(group processor memory files network allocation)
  sonde_embed(analysis rules_${group} ${PROJECT_SOURCE_DIR}/rules/${group}.yaml)
endforeach()
include(web/bundle.cmake)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(sonde ${cli_sources})
target_compile_options(sonde PRIVATE -Wconversion)
target_link_libraries(sonde PRIVATE record store formats analysis report)

include(src/probe/probe.cmake OPTIONAL)
include(src/compat/compat.cmake OPTIONAL)
include(src/formats/darshan/links.cmake OPTIONAL)
include(src/formats/otf2/otf2.cmake)
include(examples/examples.cmake)

if(SONDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

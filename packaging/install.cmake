# The installed tree. Its parts find each other by relative paths, so the folders' names are fixed,
# and no file holds the prefix.
set(packaging ${CMAKE_CURRENT_LIST_DIR})
set(built_lib ${PROJECT_BINARY_DIR}/lib)

install(TARGETS sonde sonde-site sonde-agent DESTINATION bin)
install(PROGRAMS src/compat/mpe/compiler DESTINATION bin RENAME mpecc)
sonde_stage_link(bin/mpefc mpecc)

install(TARGETS sonde-probe sonde-mpe mpe_null DESTINATION lib/sonde)
install(TARGETS darshan DESTINATION lib/sonde/darshan)
install(FILES ${built_lib}/libmpe_f2cmpi.a DESTINATION lib/sonde)
install(FILES ${built_lib}/mpe/log_calls.o DESTINATION lib/sonde/mpe)
install(DIRECTORY include/ DESTINATION include)
# These go into other people's processes, and need only libc.
set_target_properties(sonde-probe sonde-mpe darshan PROPERTIES INSTALL_RPATH "")

foreach(module IN ITEMS sonde sonde-mpe)
  configure_file(${packaging}/${module}.pc.in ${staged}/lib/pkgconfig/${module}.pc @ONLY)
endforeach()
configure_file(${packaging}/modulefile.in ${staged}/share/modulefiles/sonde/${PROJECT_VERSION} @ONLY)
install(DIRECTORY ${packaging}/systemd/ DESTINATION lib/systemd/system)
install(PROGRAMS ${packaging}/slurm/sonde-hook DESTINATION share/sonde)
install(DIRECTORY ${staged}/ DESTINATION .)

install(FILES README.md LICENSE DESTINATION share/doc/sonde)
install(DIRECTORY docs DESTINATION share/doc/sonde)
if(SONDE_BUNDLED_WEB)
  set(uplot_licence ${SONDE_BUNDLED_WEB}/LICENSE)
else()
  set(uplot_licence ${PROJECT_BINARY_DIR}/web/node_modules/uplot/LICENSE)
endif()
install(FILES ${uplot_licence} DESTINATION share/doc/sonde/licenses/uplot)

include(CMakeDependentOption)
cmake_dependent_option(SONDE_MANUAL "Make man pages and completions, by running the programs" ON
                       "NOT SONDE_SANITIZE;NOT CMAKE_CROSSCOMPILING OR SONDE_RUNS_HERE" OFF)
if(SONDE_MANUAL)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  file(GLOB manual_tools ${packaging}/manual/*)
  add_custom_command(OUTPUT ${manual}/man/man1/sonde.1
                     DEPENDS sonde sonde-site sonde-agent src/compat/mpe/compiler ${manual_tools}
                     COMMAND ${packaging}/manual/generate ${PROJECT_BINARY_DIR} ${manual}
                     COMMENT "Writing the man pages and completions")
  add_custom_target(manual ALL DEPENDS ${manual}/man/man1/sonde.1)
  install(DIRECTORY ${manual}/ DESTINATION share)
endif()

option(SONDE_CARRIED_CURL "libcurl travels with Sonde, so it must be told of the system's CAs" OFF)
if(SONDE_CARRIED_CURL AND HAVE_CURL)
  add_library(certificates STATIC ${packaging}/archive/certificates.c)
  target_link_libraries(certificates PRIVATE PkgConfig::CURL)
  target_link_libraries(optional::CURL INTERFACE certificates)
  target_link_options(optional::CURL INTERFACE LINKER:--wrap=curl_easy_init)
endif()

get_property(web_bundles GLOBAL PROPERTY SONDE_WEB_BUNDLES)
add_custom_target(source_archive DEPENDS ${web_bundles} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  COMMAND ${packaging}/source-archive ${PROJECT_BINARY_DIR}/dist
                          sonde-${PROJECT_VERSION} ${web_bundles} ${uplot_licence} VERBATIM)

include(${packaging}/debian/debian.cmake)

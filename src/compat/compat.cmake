# The probe once more, with the hook that starts a recorder of its own.
set(compat ${CMAKE_CURRENT_LIST_DIR})
set(lib ${PROJECT_BINARY_DIR}/lib)

function(compat_target name)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${name} PRIVATE -Wconversion -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
                        LIBRARY_OUTPUT_DIRECTORY ${lib} ARCHIVE_OUTPUT_DIRECTORY ${lib})
  add_dependencies(sonde ${name})
endfunction()

function(stand_in name exports)
  add_library(${name} SHARED ${compat}/companion_client.c ${compat}/twin.c ${ARGN})
  compat_target(${name})
  target_link_libraries(${name} PRIVATE probe_objects ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports}
                      LINKER:--wrap=probe_is_running,--wrap=probe_member_join,--wrap=mpi_attach)
  set_target_properties(${name} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

stand_in(darshan ${compat}/darshan.map ${compat}/darshan.c)
set_target_properties(darshan PROPERTIES SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${lib}/darshan)

# MPE's libraries were static, so old makefiles set no run path. A library without a soname goes
# into a program under the path by which it was found, and the linker scripts below give the full one.
# mpecc and pkg-config say -lsonde-mpe instead, which leaves the bare name, and add a run path.
stand_in(sonde-mpe ${compat}/mpe/exports.map ${compat}/mpe/engine.c ${compat}/mpe/events.c
         ${compat}/mpe/fortran.c ${compat}/mpe/log.c ${compat}/mpe/payload.c)
set_target_properties(sonde-mpe PROPERTIES NO_SONAME ON)

add_library(mpe_null STATIC ${compat}/mpe/null.c ${compat}/mpe/fortran.c)
compat_target(mpe_null)

add_library(mpe_log_calls OBJECT ${compat}/mpe/log_calls.c)
compat_target(mpe_log_calls)
add_custom_command(OUTPUT ${lib}/mpe/log_calls.o DEPENDS mpe_log_calls $<TARGET_OBJECTS:mpe_log_calls>
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:mpe_log_calls>
                           ${lib}/mpe/log_calls.o)
add_custom_target(lmpe DEPENDS ${lib}/mpe/log_calls.o)
add_dependencies(sonde lmpe)

# The installed form names its inputs without a folder, so the linker finds them where it found it.
function(linker_script name)
  list(JOIN ARGN " " installed)
  list(JOIN ARGN "\" \"${lib}/" built)
  foreach(suffix IN ITEMS a so)
    file(GENERATE OUTPUT ${lib}/lib${name}.${suffix}
         CONTENT "/* A script for the linker. */\nINPUT(\"${lib}/${built}\")\n")
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/staged/lib/sonde/lib${name}.${suffix}
         CONTENT "/* A script for the linker. */\nINPUT(${installed})\n")
  endforeach()
endfunction()

linker_script(mpe libsonde-mpe.so)
linker_script(mpe_nompi libsonde-mpe.so)
linker_script(lmpe mpe/log_calls.o libsonde-mpe.so)
# The probe sees Fortran's calls without this one, so it is empty.
file(WRITE ${lib}/libmpe_f2cmpi.a "!<arch>\n")

foreach(header IN ITEMS mpe.h mpe_log.h mpe_log_thread.h mpe_logf.h sonde.h)
  configure_file(${PROJECT_SOURCE_DIR}/include/${header} include/${header} COPYONLY)
endforeach()
configure_file(${compat}/mpe/compiler bin/mpecc COPYONLY)
file(CREATE_LINK mpecc ${PROJECT_BINARY_DIR}/bin/mpefc SYMBOLIC)
# The shims are optional: put this folder on PATH to use them.
file(MAKE_DIRECTORY ${lib}/mpe/bin)
foreach(shim IN ITEMS mpicc mpicxx mpif77 mpif90 mpifort)
  file(CREATE_LINK ../../../bin/mpecc ${lib}/mpe/bin/${shim} SYMBOLIC)
  sonde_stage_link(lib/sonde/mpe/bin/${shim} ../../../../bin/mpecc)
endforeach()

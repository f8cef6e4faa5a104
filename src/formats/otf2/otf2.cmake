# libotf2 is optional. Its static form is preferred, since loading one more shared library would
# slow the start of every `sonde run`.
option(SONDE_OTF2 "Read and write OTF2, if libotf2 3 is found" ON)
if(SONDE_OTF2)
  pkg_check_modules(OTF2 otf2>=3.0)
endif()
if(SONDE_OTF2 AND OTF2_FOUND)
  list(TRANSFORM OTF2_LIBRARIES REPLACE "(.+)" "lib\\1.a" OUTPUT_VARIABLE otf2_archives)
  find_library(OTF2_LIBRARY NAMES ${otf2_archives} ${OTF2_LIBRARIES} HINTS ${OTF2_LIBRARY_DIRS}
               REQUIRED)
  list(REMOVE_ITEM OTF2_STATIC_LIBRARIES otf2 open-trace-format2)
  target_include_directories(formats SYSTEM PRIVATE ${OTF2_INCLUDE_DIRS})
  target_link_libraries(formats PRIVATE ${OTF2_LIBRARY} ${OTF2_STATIC_LIBRARIES})
  set_source_files_properties(src/formats/otf2/otf2.c PROPERTIES COMPILE_DEFINITIONS HAVE_OTF2)
else()
  file(GLOB otf2_sources src/formats/otf2/*.c)
  list(FILTER otf2_sources EXCLUDE REGEX "/otf2\\.c$")
  set_source_files_properties(${otf2_sources} PROPERTIES HEADER_FILE_ONLY ON)
endif()

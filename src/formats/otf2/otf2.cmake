# libotf2's static form is preferred, since loading one more shared library would slow the start of
# every `sonde run`.
if(HAVE_OTF2)
  list(TRANSFORM OTF2_LIBRARIES REPLACE "(.+)" "lib\\1.a" OUTPUT_VARIABLE otf2_archives)
  find_library(OTF2_LIBRARY NAMES ${otf2_archives} ${OTF2_LIBRARIES} HINTS ${OTF2_LIBRARY_DIRS}
               REQUIRED)
  list(REMOVE_ITEM OTF2_STATIC_LIBRARIES otf2 open-trace-format2)
  target_include_directories(formats SYSTEM PRIVATE ${OTF2_INCLUDE_DIRS})
  target_link_libraries(formats PRIVATE ${OTF2_LIBRARY} ${OTF2_STATIC_LIBRARIES})
  set_source_files_properties(src/formats/otf2/otf2.c PROPERTIES COMPILE_DEFINITIONS HAVE_OTF2)
endif()
file(GLOB otf2_sources src/formats/otf2/*.c)
list(FILTER otf2_sources EXCLUDE REGEX "/otf2\\.c$")
sonde_without(OTF2 formats ${otf2_sources})

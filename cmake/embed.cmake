if(IS_DIRECTORY ${PROJECT_SOURCE_DIR}/web/bundled)
  set(SONDE_BUNDLED_WEB ${PROJECT_SOURCE_DIR}/web/bundled)
endif()

# sonde_embed(TARGET SYMBOL FILE): gives TARGET `const char SYMBOL[]`, the file's text and a NUL,
# so that the program needs no data files at run time. FILE may be the output of another rule.
# A source archive has the outputs of web/ in web/bundled, and those are taken, so it needs no Node.
function(sonde_embed target symbol path)
  file(RELATIVE_PATH bundle ${PROJECT_BINARY_DIR}/web ${path})
  if(NOT bundle MATCHES "^\\.\\./")
    if(SONDE_BUNDLED_WEB)
      set(path ${SONDE_BUNDLED_WEB}/${bundle})
    endif()
    set_property(GLOBAL APPEND PROPERTY SONDE_WEB_BUNDLES ${path})
  endif()
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embed.c.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${path})
  target_sources(${target} PRIVATE ${source})
endfunction()

# sonde_embed(TARGET SYMBOL FILE): gives TARGET `const char SYMBOL[]`, the file's text and a NUL,
# so that the program needs no data files at run time. FILE may be the output of another rule.
function(sonde_embed target symbol path)
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.c)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embed.c.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${path})
  target_sources(${target} PRIVATE ${source})
endfunction()

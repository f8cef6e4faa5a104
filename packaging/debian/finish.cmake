# CPack runs this on the installed tree, to add what Debian's policy asks for.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
set(doc ${share}/doc/sonde)

file(GLOB pages ${share}/man/man1/*.1)
if(pages)
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
endif()

set(compiled_in uthash-dev)
if(CPACK_SONDE_HAS_OTF2)
  list(APPEND compiled_in libopen-trace-format2-dev)
endif()
foreach(package IN LISTS compiled_in)
  file(COPY /usr/share/doc/${package}/copyright DESTINATION ${doc}/licenses/${package})
endforeach()
file(REMOVE ${doc}/LICENSE)
file(WRITE ${doc}/copyright
     "Copyright the Sonde developers, under the Apache License, version 2.0:\n"
     "see /usr/share/common-licenses/Apache-2.0.\n"
     "The notices of the code that is compiled into it are in /usr/share/doc/sonde/licenses.\n")

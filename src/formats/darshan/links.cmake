# Sonde under the names of Darshan's tools. They are optional: put this folder on PATH to use them.
set(darshan_links ${PROJECT_BINARY_DIR}/lib/darshan/bin)
file(MAKE_DIRECTORY ${darshan_links})
foreach(tool darshan-parser darshan-dxt-parser)
  file(CREATE_LINK ../../../sonde ${darshan_links}/${tool} SYMBOLIC)
  sonde_stage_link(lib/sonde/darshan/bin/${tool} ../../../../bin/sonde)
endforeach()

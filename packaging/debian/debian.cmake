# `make deb`. Its maintainer scripts only run ldconfig, so installing it starts and enables nothing.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/dist)
set(CPACK_PACKAGE_CONTACT "Sonde developers <sonde@localhost>" CACHE STRING "Who made the package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells why a job was slow, and what to change")
set(CPACK_PACKAGE_DESCRIPTION
    "Sonde measures the processors, memory, files and MPI calls of a job on one
clock, cuts the job into stages, and follows each sign of waste to its cause.
It includes the node agent and the server, neither of which starts unasked.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/finish.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE 1)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdw1, libstdc++6") # both are loaded to name MPI's call sites
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_SONDE_HAS_OTF2 ${HAVE_OTF2})
include(CPack)

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(MUNGE REQUIRED IMPORTED_TARGET munge)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)
sonde_library(server USES centre PkgConfig::MICROHTTPD PkgConfig::MUNGE Threads::Threads)

file(GLOB site_sources CONFIGURE_DEPENDS src/cli/site/*.c)
add_executable(sonde-site ${site_sources})
target_link_libraries(sonde-site PRIVATE cli server PkgConfig::CURL)

sonde_library(server USES centre optional::MICROHTTPD optional::MUNGE Threads::Threads)
sonde_without(MICROHTTPD server src/server/http.c)

file(GLOB site_sources CONFIGURE_DEPENDS src/cli/site/*.c)
add_executable(sonde-site ${site_sources})
target_link_libraries(sonde-site PRIVATE cli server optional::CURL)
sonde_without(MICROHTTPD sonde-site src/cli/site/serve.c src/cli/site/view.c
              INSTEAD src/absent/servers.c)
sonde_without(CURL sonde-site src/cli/site/client.c INSTEAD src/absent/client.c)

find_package(Threads REQUIRED)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl)
sonde_library(agent USES collect store formats PkgConfig::CURL Threads::Threads)

get_target_property(agent_sources agent SOURCES)
list(FILTER agent_sources EXCLUDE REGEX "/main\\.c$")
set_target_properties(agent PROPERTIES SOURCES "${agent_sources}")

add_executable(sonde-agent src/agent/main.c src/cli/command.c)
target_compile_options(sonde-agent PRIVATE -Wconversion)
# Each library that is loaded takes private memory.
target_link_options(sonde-agent PRIVATE -Wl,--as-needed -Wl,--gc-sections)
target_link_libraries(sonde-agent PRIVATE agent)

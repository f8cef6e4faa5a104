find_package(Threads REQUIRED)
sonde_library(agent USES collect store formats optional::CURL Threads::Threads)
sonde_without(CURL agent src/agent/courier.c INSTEAD src/absent/courier.c)

get_target_property(agent_sources agent SOURCES)
list(FILTER agent_sources EXCLUDE REGEX "/main\\.c$")
set_target_properties(agent PROPERTIES SOURCES "${agent_sources}")

add_executable(sonde-agent src/agent/main.c src/cli/command.c)
target_compile_options(sonde-agent PRIVATE -Wconversion)
# Each library that is loaded takes private memory.
target_link_options(sonde-agent PRIVATE -Wl,--as-needed -Wl,--gc-sections)
target_link_libraries(sonde-agent PRIVATE agent)

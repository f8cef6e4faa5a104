pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
sonde_library(server USES base PkgConfig::MICROHTTPD)

add_executable(sonde-view src/viewer/main.c src/cli/command.c src/cli/input.c src/cli/rule_files.c
               src/cli/accounts.c)
target_compile_options(sonde-view PRIVATE -Wconversion)
target_link_libraries(sonde-view PRIVATE server record store formats analysis report)

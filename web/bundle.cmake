# Bundles web/ and embeds it in the report library. Each build folder installs its own copy of the
# two packages that bundling needs, so nothing is written to the source tree.
if(NOT SONDE_BUNDLED_WEB) # otherwise nothing depends on the rules below: see cmake/embed.cmake
  find_program(NODE_PROGRAM NAMES node nodejs REQUIRED)
  find_program(NPM_PROGRAM npm REQUIRED)
endif()

set(web_source ${CMAKE_CURRENT_LIST_DIR})
set(web_build ${PROJECT_BINARY_DIR}/web)
set(web_manifest ${web_source}/package.json ${web_source}/package-lock.json ${web_source}/.npmrc)
file(MAKE_DIRECTORY ${web_build})
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS ${web_source}/src/* ${web_source}/styles/*)

add_custom_command(
  OUTPUT ${web_build}/packages.stamp
  DEPENDS ${web_manifest}
  COMMAND ${CMAKE_COMMAND} -E copy ${web_manifest} ${web_build}
  COMMAND ${NPM_PROGRAM} ci --omit=dev --prefer-offline --loglevel=error > npm.log
  COMMAND ${CMAKE_COMMAND} -E touch packages.stamp
  WORKING_DIRECTORY ${web_build}
  COMMENT "Installing esbuild and uPlot from npm")

add_custom_command(
  OUTPUT ${web_build}/report.js ${web_build}/report.css ${web_build}/policy.txt
         ${web_build}/site.js ${web_build}/site.css ${web_build}/site-policy.txt
  DEPENDS ${web_build}/packages.stamp ${web_files} ${web_source}/tools/bundle.js
          ${web_source}/tsconfig.json
  COMMAND ${NODE_PROGRAM} ${web_source}/tools/bundle.js
  WORKING_DIRECTORY ${web_build}
  COMMENT "Bundling the report and the site")

sonde_embed(report page_script ${web_build}/report.js)
sonde_embed(report page_style ${web_build}/report.css)
sonde_embed(report page_policy ${web_build}/policy.txt)
sonde_embed(report site_script ${web_build}/site.js)
sonde_embed(report site_style ${web_build}/site.css)
sonde_embed(report site_policy ${web_build}/site-policy.txt)

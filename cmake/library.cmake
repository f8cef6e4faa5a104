# sonde_library(NAME [EXCEPT SUBFOLDER] USES ...): the static library of everything under src/NAME.
# For a NAME such as store/db, the library is store_db.
function(sonde_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXCEPT USES)
  string(REPLACE / _ name ${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.c)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "/src/${folder}/${arg_EXCEPT}/")
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE -Wconversion)
  target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()

# What CMake writes below staged/ in the build folder is installed as it lies there.
set(staged ${PROJECT_BINARY_DIR}/staged)

# sonde_stage_link(PATH TARGET): a symbolic link of the installed tree.
function(sonde_stage_link path target)
  get_filename_component(folder ${staged}/${path} DIRECTORY)
  file(MAKE_DIRECTORY ${folder})
  file(CREATE_LINK ${target} ${staged}/${path} SYMBOLIC)
endfunction()

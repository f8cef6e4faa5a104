add_library(mock_nvml SHARED programs/mock_nvml/mock_nvml.c)
set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/programs/mock_nvml)

add_dependencies(test_collect_gpus mock_nvml)
set_property(TEST collect_gpus APPEND PROPERTY
             ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/programs/mock_nvml)

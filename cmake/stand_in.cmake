# A stand-in for NVIDIA's driver and cuFFT, in one library that goes by all their names.
set(folder ${PROJECT_BINARY_DIR}/tests/stand-in)
file(GLOB stand_in_sources CONFIGURE_DEPENDS tests/stand_in/*.c)
add_library(stand-in SHARED ${stand_in_sources})
set_target_properties(stand-in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                          LIBRARY_OUTPUT_DIRECTORY ${folder})
target_link_libraries(stand-in PRIVATE Threads::Threads)
file(MAKE_DIRECTORY ${folder})
foreach(version 11 12)
  file(CREATE_LINK libcuda.so.1 ${folder}/libcufft.so.${version} SYMBOLIC)
endforeach()

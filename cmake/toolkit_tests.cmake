# Tests that need more than C and cmocka: the examples, OpenCL's headers, and C++.
function(add_device_test target kind)
  if(TARGET ${target} AND TARGET ryle-cli)
    add_test(NAME ${target} COMMAND ${PROJECT_SOURCE_DIR}/tests/needs_device
                                    $<TARGET_FILE:ryle-cli> ${kind} $<TARGET_FILE:${target}>)
    set_tests_properties(${target} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 ENVIRONMENT
                         LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/opencl/leaks.txt)
  endif()
endfunction()

function(add_cmocka_program name source)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name} PRIVATE tests/c)
  target_link_libraries(${name} PRIVATE PkgConfig::CMOCKA Threads::Threads ${ARGN})
endfunction()

add_test(NAME example-plain COMMAND example-plain)
add_device_test(example-opencl opencl)
add_device_test(example-cuda_runtime cuda)
add_device_test(example-cuda_driver cuda)
add_device_test(example-tcc cuda)

if(CMOCKA_FOUND AND OpenCL_FOUND)
  add_cmocka_program(test_opencl tests/opencl/test_opencl.c ryle OpenCL::OpenCL)
  add_device_test(test_opencl opencl)
endif()

if(CMOCKA_FOUND AND CMAKE_CXX_COMPILER)
  add_cmocka_program(test_tcc tests/compat/test_tcc.cpp ryle::tcc)
  set_target_properties(test_tcc PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
  target_include_directories(test_tcc PRIVATE tests/compat)
  target_link_options(test_tcc PRIVATE LINKER:--wrap=ryle_device_from_cuda)
  add_test(NAME test_tcc COMMAND test_tcc)
endif()

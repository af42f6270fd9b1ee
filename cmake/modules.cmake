# DPDK and MPI are large, so each is linked to a module that libryle-io opens when it is needed.
# That also keeps DPDK's compiler flags to its own files.
include(GNUInstallDirs)

function(ryle_module name source)
  string(TOLOWER ${name} file)
  add_library(ryle-${file} MODULE ${source})
  target_include_directories(ryle-${file} PRIVATE src)
  target_link_libraries(ryle-${file} PRIVATE ryle Threads::Threads)
  ryle_optional(ryle-${file} ${name} ${ARGN})
  set(RYLE_HAVE_${name} ${RYLE_HAVE_${name}} PARENT_SCOPE)
  if(RYLE_HAVE_${name})
    set_target_properties(ryle-${file} PROPERTIES C_EXTENSIONS ON INSTALL_RPATH $ORIGIN)
    install(TARGETS ryle-${file} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  else()
    set_target_properties(ryle-${file} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
  endif()
endfunction()

ryle_module(MPI src/team/mpi.c ompi-c mpich mpi-c)
ryle_module(DPDK "src/net/modules/dpdk.c;src/net/modules/dpdk_slots.c" libdpdk>=21.11)
target_compile_definitions(ryle-dpdk PRIVATE ALLOW_EXPERIMENTAL_API) # gpudev is

# These time capture beside a bare receive loop. They are not installed.
function(capture_benchmark kind)
  add_executable(capture-${kind} bench/capture_${kind}.c)
  set_target_properties(capture-${kind} PROPERTIES C_EXTENSIONS ON
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  target_include_directories(capture-${kind} PRIVATE src)
  target_link_libraries(capture-${kind} PRIVATE ryle-io Threads::Threads m ${ARGN})
endfunction()

capture_benchmark(udp)
if(RYLE_HAVE_DPDK)
  capture_benchmark(dpdk PkgConfig::DPDK)
endif()

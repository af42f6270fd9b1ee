# libryle-io (time, the sky, files, the pipeline) and the ryle command.
#
# Each dependency is optional. Sources test RYLE_HAVE_<NAME>, and -DRYLE_WITH_<NAME>=OFF leaves one
# out.
file(GLOB_RECURSE ryle_io_sources CONFIGURE_DEPENDS src/sky/*.c src/formats/*.c src/pipeline/*.c)

add_library(ryle-io SHARED ${ryle_io_sources})
add_library(ryle::io ALIAS ryle-io)
set_target_properties(ryle-io PROPERTIES VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME io)
target_include_directories(ryle-io PRIVATE src)
target_link_libraries(ryle-io PUBLIC ryle PRIVATE Threads::Threads m)
if(OpenMP_C_FOUND)
  target_link_libraries(ryle-io PRIVATE OpenMP::OpenMP_C)
endif()

find_package(PkgConfig)

# The arguments after the name are the pkg-config modules that may provide it.
function(ryle_io_dependency name)
  option(RYLE_WITH_${name} "Use ${name} if it is found" ON)
  if(RYLE_WITH_${name} AND PKG_CONFIG_FOUND)
    pkg_search_module(IO_${name} QUIET IMPORTED_TARGET GLOBAL ${ARGN})
  endif()
  if(TARGET PkgConfig::IO_${name})
    target_link_libraries(ryle-io PRIVATE PkgConfig::IO_${name})
    target_compile_definitions(ryle-io PRIVATE RYLE_HAVE_${name})
  else()
    message(STATUS "libryle-io is built without ${name}")
  endif()
endfunction()

ryle_io_dependency(ERFA erfa)
ryle_io_dependency(HDF5 hdf5-serial hdf5)
ryle_io_dependency(CFITSIO cfitsio)
ryle_io_dependency(PNG libpng)
ryle_io_dependency(FFTW fftw3f)
ryle_io_dependency(JANSSON jansson)

if(NOT TARGET PkgConfig::IO_JANSSON)
  message(WARNING "The ryle command needs jansson (libjansson-dev); only the libraries are built")
  return()
endif()

file(GLOB_RECURSE ryle_cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(ryle-cli ${ryle_cli_sources})
set_target_properties(ryle-cli PROPERTIES OUTPUT_NAME ryle)
target_include_directories(ryle-cli PRIVATE cli src)
target_link_libraries(ryle-cli PRIVATE ryle-io PkgConfig::IO_JANSSON Threads::Threads m)
if(OpenMP_C_FOUND)
  target_link_libraries(ryle-cli PRIVATE OpenMP::OpenMP_C)
endif()

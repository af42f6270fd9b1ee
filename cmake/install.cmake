# Installs the libraries, their headers and the command, for find_package(ryle) and pkg-config.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

install(DIRECTORY include/ryle TYPE INCLUDE)
install(TARGETS ryle ryle-io EXPORT ryle INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET ryle-spin)
  install(TARGETS ryle-spin EXPORT ryle LIBRARY NAMELINK_SKIP)
endif()
set_property(TARGET ryle ryle-io APPEND PROPERTY INSTALL_RPATH $ORIGIN)
if(TARGET ryle-cli)
  install(TARGETS ryle-cli)
  set_property(TARGET ryle-cli APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ryle)
install(EXPORT ryle NAMESPACE ryle:: FILE ryle-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(ryle-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ryle-config-version.cmake DESTINATION ${package_folder})

function(install_pkg_config name description requires)
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
install_pkg_config(ryle "Signal processing for antenna arrays" "")
install_pkg_config(ryle-io "Recordings, the sky and pipelines for Ryle" ryle)

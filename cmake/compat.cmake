# The drop-in for ASTRON's Tensor-Core Correlator. The target has that library's name, tcc.
include(GNUInstallDirs)
set(compat_folder ${CMAKE_INSTALL_INCLUDEDIR}/ryle/compat)

add_library(tcc INTERFACE)
add_library(ryle::tcc ALIAS tcc)
target_include_directories(tcc INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/compat>
                                         $<INSTALL_INTERFACE:${compat_folder}>)
target_link_libraries(tcc INTERFACE ryle)
install(TARGETS tcc EXPORT ryle)
install(DIRECTORY compat/libtcc DESTINATION ${compat_folder})

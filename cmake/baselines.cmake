# ryle-baselines times vendors' libraries beside Ryle. It is not installed.
if(RYLE_WITH_ALL AND PKG_CONFIG_FOUND AND OpenMP_C_FOUND)
  pkg_search_module(OPENBLAS QUIET IMPORTED_TARGET openblas)
endif()
if(NOT OPENBLAS_FOUND)
  message(NOTICE "ryle-baselines needs OpenBLAS and OpenMP, and is not built")
  return()
endif()

add_executable(ryle-baselines
  bench/baselines.c bench/openblas.c bench/cherk.c checks/bench/correlator.c checks/bench/input.c checks/bench/timing.c
  bench/cgemm.c checks/bench/beamformer.c checks/cases/beamforming.c
  checks/cases/correlation.c checks/cases/samples.c checks/cases/settings.c)
set_target_properties(ryle-baselines PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
target_include_directories(ryle-baselines PRIVATE cli checks src)
target_link_libraries(ryle-baselines PRIVATE ryle PkgConfig::OPENBLAS OpenMP::OpenMP_C m)

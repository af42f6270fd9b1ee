# Built only on request: the selftest of two blocks, for a cross build that has no command.
file(GLOB selftest_alone_sources CONFIGURE_DEPENDS
     checks/selftest/correlator*.c checks/selftest/beamformer*.c)
add_executable(selftest-alone EXCLUDE_FROM_ALL tests/selftest_alone.c ${selftest_alone_sources}
               checks/selftest/campaign.c checks/selftest/target.c cli/support/machine.c
               checks/cases/correlation.c checks/cases/beamforming.c checks/cases/samples.c
               checks/cases/settings.c)
set_target_properties(selftest-alone PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_include_directories(selftest-alone PRIVATE cli checks src)
target_link_libraries(selftest-alone PRIVATE ryle Threads::Threads m)

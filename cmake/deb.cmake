# `cpack` in the build folder makes one Debian package of all that is installed.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_VENDOR "The Ryle project")
set(CPACK_PACKAGE_CONTACT "The Ryle project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Signal processing for antenna arrays")
set(CPACK_PACKAGE_DESCRIPTION "A polyphase filter, correlator, beamformer and dedisperser for CPUs
and GPUs: the libraries, their headers and the ryle command.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0) # opened at run time, for the SVD
install(FILES LICENSE TYPE DOC RENAME copyright)
include(CPack)

# Optional dependencies. Each has an option RYLE_WITH_<NAME>, whose default is RYLE_WITH_ALL.
option(RYLE_WITH_ALL "Use each optional dependency that is found" ON)
find_package(PkgConfig QUIET)

# ryle_optional(target NAME module...) links `target` to the first of the pkg-config modules that
# is found, and sets RYLE_HAVE_<NAME>, both as a variable and as a macro of the target.
function(ryle_optional target name)
  option(RYLE_WITH_${name} "Use ${name} if it is found" ${RYLE_WITH_ALL})
  set(RYLE_HAVE_${name} OFF PARENT_SCOPE)
  if(RYLE_WITH_${name} AND PKG_CONFIG_FOUND)
    pkg_search_module(${name} QUIET IMPORTED_TARGET GLOBAL ${ARGN})
  endif()
  if(RYLE_WITH_${name} AND ${name}_FOUND)
    target_link_libraries(${target} PRIVATE PkgConfig::${name})
    target_compile_definitions(${target} PRIVATE RYLE_HAVE_${name})
    set(RYLE_HAVE_${name} ON PARENT_SCOPE)
  else()
    message(NOTICE "${target} is built without ${name}")
  endif()
endfunction()

option(RYLE_WITH_OPENMP "Use OpenMP if it is found" ${RYLE_WITH_ALL})
if(RYLE_WITH_OPENMP)
  find_package(OpenMP COMPONENTS C)
endif()
if(NOT OpenMP_C_FOUND)
  message(NOTICE "Ryle is built without OpenMP, so it computes on one CPU thread")
  add_compile_options(-fopenmp-simd -Wno-unknown-pragmas)
endif()

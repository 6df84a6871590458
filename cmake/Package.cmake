# `cpack` makes one Debian package of all that `cmake --install` gives: see docs/installing.md.

if(NOT PROJECT_IS_TOP_LEVEL)
  return()  # CPack's files belong to the top of the build tree, and so to the parent.
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "The Tandem project")
set(CPACK_PACKAGE_DESCRIPTION
    "The shared library and its headers, a CMake package, tandem.pc and gdb
printers. Built with its tools, it also holds tandem-latency, tandem-stress and
tandem-cached.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)  # which also makes CPack add the calls of ldconfig
# So that dpkg-shlibdeps makes a package that links libtandem depend on this one.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

# Modes in the package must not follow the umask of whoever builds it.
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_BINARY_DIR}/package_modes.cmake)
file(CONFIGURE OUTPUT ${CPACK_PRE_BUILD_SCRIPTS} @ONLY CONTENT [[
execute_process(COMMAND chmod -R go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
]])

include(CPack)

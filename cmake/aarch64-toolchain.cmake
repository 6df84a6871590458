# Cross-builds for AArch64 with Debian's compiler, and runs what it builds under qemu-user.
# TANDEM_SYSROOT holds the arm64 libraries, unpacked: `./dev test --aarch64` makes it.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TANDEM_SYSROOT)

set(CMAKE_FIND_ROOT_PATH ${TANDEM_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(sysroot_libraries ${TANDEM_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${TANDEM_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${sysroot_libraries}/pkgconfig)
# As system headers, so that Tandem's warnings do not apply to them.
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES
    ${TANDEM_SYSROOT}/usr/include ${TANDEM_SYSROOT}/usr/include/aarch64-linux-gnu)
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,\"${sysroot_libraries}\"")

# qemu takes its page size from QEMU_PAGESIZE, so one build serves every size. The processor is
# one without SVE: with larger pages, qemu 7.2 faults when an SVE memcpy reads the loader's own heap,
# where the names of libraries are.
set(CMAKE_CROSSCOMPILING_EMULATOR
    qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=${sysroot_libraries})

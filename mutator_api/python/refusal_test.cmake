# Preprocesses tandem/python.h with what the Python.h of various builds would define.
# cmake -DROOT=... -DCXX=... -DSCRATCH=... -P refusal_test.cmake

# expect(ERROR DEFINITION...): ERROR is a pattern for all that the compiler says.
function(expect error)
  file(WRITE ${SCRATCH}/Python.h "")
  execute_process(COMMAND ${CXX} -std=c++20 -M ${ARGN} -I${SCRATCH} -I${ROOT}/collector/include
                          -I${ROOT}/mutator_api/include
                          -xc++ ${ROOT}/mutator_api/python/include/tandem/python.h
                  OUTPUT_QUIET ERROR_VARIABLE said)
  if(NOT said MATCHES "${error}")
    message(FATAL_ERROR "With ${ARGN}, expected '${error}' and got: ${said}")
  endif()
endfunction()

expect("^$" -w -DPY_VERSION_HEX=0x030B00F0)
expect("^$" -w -DPY_VERSION_HEX=0x030E09F0)
expect("supports CPython 3.11 to 3.14" -DPY_VERSION_HEX=0x030A0CF0)
expect("supports CPython 3.11 to 3.14" -DPY_VERSION_HEX=0x030F00A1)
expect("not a free-threaded CPython" -DPY_VERSION_HEX=0x030D00F0 -DPy_GIL_DISABLED=1)

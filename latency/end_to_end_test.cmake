# Runs tandem-latency as a user would. No case asserts a timing.
# cmake -DPROGRAM=... -DCASE=... -DDIRECTORY=... [-DMANAGER=...] -P end_to_end_test.cmake
cmake_minimum_required(VERSION 3.25)

# The name holds all that a shell or gnuplot would take for syntax.
set(output "${DIRECTORY}/it's \"$(a)\" `b` |c")
file(REMOVE_RECURSE "${DIRECTORY}")

# Runs the program with the remaining arguments, and checks its exit status and what it prints.
function(expect status pattern)
  execute_process(COMMAND ${PROGRAM} ${ARGN} RESULT_VARIABLE result OUTPUT_VARIABLE text
                  ERROR_VARIABLE text)
  if(NOT result STREQUAL status OR NOT text MATCHES "${pattern}")
    message(NOTICE "${text}")
    message(FATAL_ERROR "${ARGN}: expected status ${status} and '${pattern}'; got ${result}")
  endif()
  return(PROPAGATE text)
endfunction()

# Checks the value at a path in the JSON file.
set(json_file results.json)
function(expect_json pattern)
  file(READ "${output}/${json_file}" json)
  string(JSON value GET "${json}" ${ARGN})
  if(NOT value MATCHES "^${pattern}$")
    message(FATAL_ERROR "${json_file} has '${value}' at ${ARGN}, expected '${pattern}'")
  endif()
endfunction()

set(passed "Every run finished and passed its checks")
set(quick --shrink 256 --seconds 0.02)

if(CASE STREQUAL "every_workload")
  expect(0 " ${MANAGER} +[0-9].*${passed}" --full --managers ${MANAGER} --threads 2 ${quick})
elseif(CASE STREQUAL "full_size_checksums")
  expect(0 "${passed}" ring trees trees-kept bigarray-1m shared-readers chase
         --managers jemalloc,liburcu --seconds 0.001)
elseif(CASE STREQUAL "peer")
  expect(0 "${passed}" ring trees trees-kept cache bigarray-1m churn shared-readers chase frag
         --managers ${MANAGER} --threads 2 ${quick})
  if(text MATCHES "${MANAGER} is skipped")
    message(NOTICE "${CMAKE_MATCH_0}")
  elseif(MANAGER MATCHES "g1|go")  # An open loop, once in each language.
    expect(0 "ring@open +${MANAGER} +[1-9].*${passed}" --goals ring --rows tail --repeat 1
           --managers tandem,${MANAGER} ${quick})
  endif()
elseif(CASE STREQUAL "missing_peers")
  set(ENV{PATH} "${DIRECTORY}")
  set(ENV{JAVA_HOME} "${DIRECTORY}")
  expect(0 "ring +jemalloc.*zgc is skipped: it needs a JDK.*go is skipped: it needs Go.*${passed}"
         ring --managers jemalloc,zgc,go ${quick})
elseif(CASE STREQUAL "goals")
  expect(0 "median of 2 runs.*${passed}" --goals --repeat 2 --shrink 256 --seconds 0.005
         --managers jemalloc-huge,mimalloc,tcmalloc,atomic-shared_ptr,liburcu,boehm,tandem
         --output "${output}")
  foreach(row rate cpu rss uncapped one-core collectors readers chase tail admission scale copy cycle
              memory guarantee)
    if(NOT text MATCHES " ${row}: [^\n]*[0-9]  +[<>]= ")
      message(FATAL_ERROR "the row ${row} is missing:\n${text}")
    endif()
  endforeach()
  file(READ "${output}/goals.png" magic LIMIT 4 HEX)
  if(text MATCHES " none " OR NOT magic STREQUAL "89504e47")
    message(FATAL_ERROR "a goal has no figure, or the plot is malformed:\n${text}")
  endif()
  expect_json("3.5" goals 1 at_least)
  expect_json("[1-9][0-9.]*" rows 0 runs 1 operations)
  expect(0 "ring +plans: rate over tandem-[a-z-]*moving's +[0-9].*${passed}" --goals ring --rows plans
         --managers tandem,tandem-moving,tandem-non-moving --one-core --repeat 1 ${quick})
elseif(CASE STREQUAL "files")
  expect(0 "median of 2 runs" ring frag --managers jemalloc,shared_ptr --repeat 2 --rate 1000
         ${quick} --output "${output}")
  expect_json("control" rows 0 workload)
  expect_json("shared_ptr" rows 2 manager)
  expect_json("[0-9a-f]+" rows 2 checksum)
  expect_json("1000" rows 2 rate)
  expect_json("[1-9][0-9.]*" rows 2 runs 1 peak_rss_mib)
  expect_json("0[.][0-9]+" rows 3 median live_mib)
  file(STRINGS "${output}/ring.jemalloc.hgrm" footer REGEX "Total count")
  file(READ "${output}/latency.png" magic LIMIT 4 HEX)
  if(NOT footer OR NOT magic STREQUAL "89504e47")
    message(FATAL_ERROR "the .hgrm file or the plot is malformed")
  endif()
elseif(CASE STREQUAL "ports")
  string(JOIN " +[1-9][0-9][0-9] +[+][1-9][0-9]* -[1-9][^\n]*\n+" rows
         interpreter json graph observers order_book small_scopes)
  expect(0 "${rows}.*small_long_scope +peak RSS.*geometric mean.*Every port gave its original's"
         --output "${output}" ports --shrink 512)
  set(json_file ports.json)
  expect_json("order_book" programs 4 program)
  expect_json("[1-9][0-9]*" programs 4 lines_added)
  expect_json("[1-9][0-9.]*" programs 4 ported median peak_rss_mib)
  expect(0 "median of 2 runs.*cycles\njson [^\n]*\n\nTandem's goals" ports json --shrink 1024 --repeat 2)
  expect(1 "FAILED: json, the original: timed out" ports json --time-limit 0.001)
elseif(CASE STREQUAL "failed_run")
  expect(1 "FAILED: cache on jemalloc: timed out" cache --managers jemalloc --seconds 0.001
         --time-limit 0.001)
elseif(CASE STREQUAL "bad_flags")
  expect(0 "bigmove-hot-1g" --help)
  expect(2 "rung not in .*ring" rung)
  expect(2 "--managers: malloc not in .*jemalloc" --managers malloc)
  expect(2 "--seconds: nan is not a number from" --seconds nan)
  expect(2 "--threads: 0 is not a whole number from 1 to" --threads 0)
  expect(2 "--rate: -1 is not a whole number" --rate=-1)
  expect(2 "--shrink: 3 not in" --shrink 3)
  expect(2 "none of the chosen managers runs bigmove-1m" bigmove-1m --managers jemalloc)
  expect(2 "blocking-copy runs none of" ring --managers jemalloc,blocking-copy)
  expect(2 "--rows requires --goals" --rows rate)
  expect(2 "--rows: speed not in .*rate" --goals --rows speed)
  expect(2 "--goals: no goal is left" --goals --rows rate --managers tandem)
  expect(2 "jason not in .*json" ports jason)
  expect(2 "ports excludes --threads" ports --threads 2)
  expect(2 "ports excludes workloads" ring ports)
  expect(2 "--output: cannot write in" --output "${CMAKE_CURRENT_LIST_FILE}/below-a-file")
else()
  message(FATAL_ERROR "no case is named '${CASE}'")
endif()

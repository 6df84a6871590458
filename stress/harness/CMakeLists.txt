# tandem-stress: see docs/stress.md.

find_package(CLI11 REQUIRED)

# Objects, so that each family's file adds itself, and so that stress/faults can link them again.
file(GLOB sources CONFIGURE_DEPENDS *.cpp families/*.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
add_library(tandem_stress_objects OBJECT ${sources})
target_include_directories(tandem_stress_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tandem_stress_objects PRIVATE tandem::tandem CLI11::CLI11)
target_compile_options(tandem_stress_objects PRIVATE $<$<CONFIG:RelWithDebInfo>:-g1>)
# It runs once, and optimising CLI11's templates would be a third of the build.
set_source_files_properties(request.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(tandem-stress $<TARGET_OBJECTS:tandem_stress_objects>)
target_link_libraries(tandem-stress PRIVATE tandem::tandem ${CMAKE_DL_LIBS})

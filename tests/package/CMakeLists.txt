add_library(hidden_plugin MODULE plugin.cpp)
set_target_properties(hidden_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(hidden_plugin PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hidden_plugin PRIVATE tandem::tandem)

tandem_add_test(plugin_test SOURCES plugin_test.cpp LIBRARIES tandem::tandem ${CMAKE_DL_LIBS})
target_compile_definitions(plugin_test PRIVATE TANDEM_HIDDEN_PLUGIN="$<TARGET_FILE:hidden_plugin>")
add_dependencies(plugin_test hidden_plugin)

tandem_add_test(wide_numbers_test SOURCES wide_numbers_test.cpp LIBRARIES tandem::tandem)
set_target_properties(wide_numbers_test PROPERTIES CXX_EXTENSIONS ON)

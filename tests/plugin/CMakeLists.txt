add_custom_target(ridge_test_plugins)

# ridge_add_plugin(NAME SOURCE [MACRO...]) builds NAME.so from the public headers alone. It is not
# sanitized, so that a deliberate fault is left for `ridge kernels check` to find.
function(ridge_add_plugin name source)
    add_library(plugin_${name} MODULE ${source})
    target_include_directories(plugin_${name} PRIVATE "${PROJECT_SOURCE_DIR}/kernels/include")
    target_compile_definitions(plugin_${name} PRIVATE ${ARGN})
    target_compile_options(plugin_${name} PRIVATE -fno-sanitize=all)
    target_link_options(plugin_${name} PRIVATE -fno-sanitize=all)
    target_link_libraries(plugin_${name} PRIVATE m)
    set_target_properties(plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
    add_dependencies(ridge_test_plugins plugin_${name})
endfunction()

ridge_add_plugin(variant "${PROJECT_SOURCE_DIR}/docs/plugins/variant.c")
ridge_add_plugin(format "${PROJECT_SOURCE_DIR}/docs/plugins/format.c")
ridge_add_plugin(faulty faulty.c)
ridge_add_plugin(hanging faulty.c WITH_HANG)
ridge_add_plugin(formats formats.c)
ridge_add_plugin(faulty_formats formats.c FAULTY)
ridge_add_plugin(empty unloadable.c)
ridge_add_plugin(newer unloadable.c NEWER)
ridge_add_plugin(undefined unloadable.c UNDEFINED)
ridge_add_plugin(aborts unloadable.c ABORTS)

ridge_add_test(registry unit)
foreach(name faults commands guide)
    ridge_add_test(${name} unit LIBRARIES ridge_test_program)
    add_dependencies(test_plugin_${name} ridge_test_plugins)
    target_compile_definitions(test_plugin_${name} PRIVATE
        PLUGINS="${CMAKE_CURRENT_BINARY_DIR}/" RIDGE_BINARY_DIR="${PROJECT_BINARY_DIR}")
endforeach()
set_property(TEST plugin/guide APPEND PROPERTY LABELS waits)

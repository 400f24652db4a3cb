foreach(name duel counters bench compare tune)
    ridge_add_test(${name} unit LIBRARIES ridge_test_program)
endforeach()

# Really timed, so no test runs it: see docs/lab.md.
add_executable(lab_alarms alarms.c)
target_link_libraries(lab_alarms PRIVATE ridge_harness)

foreach(name chat sampling scheduler)
    ridge_add_test(${name} unit LIBRARIES ridge_test_rig)
endforeach()
ridge_add_test(real_chat model LIBRARIES ridge_test_rig)

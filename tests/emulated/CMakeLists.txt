# Natively these are unit tests. run.sh runs them on other CPUs.
ridge_add_test(models unit LIBRARIES ridge_test_rig)
ridge_add_test(grouped unit)
set_property(TEST emulated/models emulated/grouped APPEND PROPERTY LABELS emulated)

# All that run.sh runs.
add_custom_target(emulated DEPENDS ridge test_emulated_models test_emulated_grouped
    test_kernels_amx test_roofline_ceilings)

# Natively this is a unit test. run.sh runs it on other CPUs.
ridge_add_test(models unit LIBRARIES ridge_test_rig)
set_property(TEST emulated/models APPEND PROPERTY LABELS emulated)

# All that run.sh runs.
add_custom_target(emulated DEPENDS ridge test_emulated_models test_kernels_amx test_roofline_ceilings)

foreach(name ctx formats gemm pool)
    ridge_add_test(${name} unit)
endforeach()
ridge_add_test(variants unit LIBRARIES ridge_harness)

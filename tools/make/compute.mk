OCLGRIND_TESTS += test_promises
# Oclgrind cannot run some of what its own optimiser makes of the generated kernels.
$(BUILD)/tests/test_promises.oclgrind: OCLGRIND += \
    --build-options '-cl-opt-disable -Dalways_inline=unused -w'

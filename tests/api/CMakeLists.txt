# Uses every public name as a user spells it, so that a change which would break a user's program
# fails here. Add to these tests; never edit one to fit a change. tests/jit/driver does the same for
# the command line, and the tests of each part go deeper.
tilewright_test(api tilewright::tilewright tilewright::kernels)

CLI_TESTS = tests/cli/command.sh tests/cli/gp.sh tests/cli/mauna_loa.sh tests/cli/mnist.sh
TESTS += $(CLI_TESTS)
EXTRA_DIST += $(CLI_TESTS) tests/cli/common.bash

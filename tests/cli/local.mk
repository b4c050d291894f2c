CLI_TESTS = tests/cli/codebook.sh tests/cli/command.sh tests/cli/gp.sh tests/cli/mauna_loa.sh tests/cli/mnist.sh
CLI_TESTS += tests/cli/cnn.sh tests/cli/gpml.sh tests/cli/kdd.sh tests/cli/resume.sh tests/cli/study.sh
CLI_TESTS += tests/cli/tables.sh tests/cli/columns.sh tests/cli/saved.sh tests/cli/signals.sh
CLI_SCENE_TESTS = tests/cli/scene.sh tests/cli/scene_labels.sh tests/cli/landsat.sh
TESTS += $(CLI_TESTS)
if HAVE_GDAL
TESTS += $(CLI_SCENE_TESTS)
endif
EXTRA_DIST += $(CLI_TESTS) $(CLI_SCENE_TESTS) tests/cli/common.bash
EXTRA_DIST += \
    tests/cli/models/autoencoder-1.safetensors \
    tests/cli/models/autoencoder-coded-1.safetensors \
    tests/cli/models/cnn-1.safetensors \
    tests/cli/models/codebook-1.safetensors \
    tests/cli/models/dbn-1.safetensors \
    tests/cli/models/dbn-checkpoint-1.safetensors \
    tests/cli/models/gp-1.safetensors \
    tests/cli/models/gp-checkpoint-3.safetensors \
    tests/cli/models/gp-coded-1.safetensors \
    tests/cli/models/rbm-1.safetensors \
    tests/cli/models/rbm-checkpoint-1.safetensors \
    tests/cli/models/scene-1.safetensors \
    tests/cli/models/scene-2.safetensors

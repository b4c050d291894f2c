#!/usr/bin/env bash
# A narrow autoencoder learns real digits. It needs MNIST, in LAZYMAT_DATA/mnist or ../shared/data.
set -euo pipefail
: "${srcdir:?}" "${builddir:?}"

images=${LAZYMAT_DATA:-$srcdir/../shared/data}/mnist/t10k-images-idx3-ubyte.gz
if [[ ! -r $images ]]; then
    echo "skipped: $images is missing"
    exit 77
fi

# The pixels' variance is 0.067, and PCA with 128 components leaves 0.004.
"$builddir/cli/lazymat" train autoencoder "$images" --hidden 128 --epochs 5 |
    awk '{ print } $1 == "train_mse:" { mse = $2 } END { exit !(mse > 0 && mse < 0.012) }'

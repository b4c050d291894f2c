#!/usr/bin/env bash
# A small deep belief net tells attacks from normal traffic. It needs KDD Cup 1999, in
# LAZYMAT_DATA/kdd99 or ../shared/data.
# shellcheck source=tests/cli/common.bash
. "${srcdir:?}/tests/cli/common.bash"

kdd=${LAZYMAT_DATA:-$srcdir/../shared/data}/kdd99
if [[ ! -r $kdd/corrected.gz ]]; then
    echo "skipped: $kdd/corrected.gz is missing"
    exit 77
fi

# Calling everything an attack scores 0.81.
exits 0 train dbn <(gzip -dc "$kdd/kddcup.data_10_percent.gz" | awk 'NR % 50 == 0') \
    --test <(gzip -dc "$kdd/corrected.gz" | awk 'NR % 50 == 0') \
    --label-map <(printf '%s\n' normal,normal '*,attack') --drop-duplicates --cap-per-label 500 \
    --hidden 48 --epochs 10 --batch 32 --by-label
cat out
holds "$(result test_accuracy) > 0.9"
has out '^  attack +no '

#!/usr/bin/env bash
# A Gaussian process finds the year in the real record of carbon dioxide, and forecasts a decade.
# It needs that record, in LAZYMAT_DATA/gp or ../shared/data.
# shellcheck source=tests/cli/common.bash
. "${srcdir:?}/tests/cli/common.bash"

record=${LAZYMAT_DATA:-$srcdir/../shared/data}/gp/mauna_loa_co2_monthly.csv
if [[ ! -r $record ]]; then
    echo "skipped: $record is missing"
    exit 77
fi

awk -F, 'NR == 1 || $2 < 2016' "$record" >past.csv
awk -F, 'NR == 1 || ($2 >= 2016 && $2 < 2026)' "$record" >future.csv
exits 0 train gp past.csv --columns decimal_year --target co2_ppm --test future.csv \
    --cov 'seiso+periodic*seiso+rqiso' --restarts 0
cat out

read -ra hyp <<<"$(result hyp)"
deviation=$(awk -F, 'NR > 1 { n++; s += $2; q += $2 ^ 2 } END { print sqrt(q / n - (s / n) ^ 2) }' past.csv)
holds "(exp(${hyp[3]}) * $deviation - 1) ^ 2 < 0.002 ^ 2"
# The seasons alone have a deviation of 2.2 ppm, and the decade's rise is 25.
holds "$(result test_rmse) < 2"

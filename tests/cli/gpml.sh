#!/usr/bin/env bash
# GPML's cases through lazymat train gp and lazymat predict, on the default device.
# shellcheck source=tests/cli/common.bash
. "${srcdir:?}/tests/cli/common.bash"

formulas=(seISO seiso seard SEard matern{1,3,5}iso matern{1,3,5}ard rqiso periodic lin seiso+lin
    'seiso*periodic' 'seiso + periodic*seiso + rqiso')
# Each field of a case is on a line of its own. Points come out as rows.
field() { sed -n "s/^ *\"$1\": //p" case.json | sed 's/\], \[/\n/g; s/"[a-z]*"://g' | tr -d '][{}",'; }

check_case() {
    local k=$1
    sed -n "/\"case$(printf %02d $((k + 1)))\"/,/\"fs2\"/p" "$srcdir/tests/gp/gpml_cases.json" >case.json
    paste -d ' ' <(field x) <(field y | xargs -n 1) | tr ' ' , >case.csv
    field xs | tr ' ' '\t' >case.tsv
    mean=$(field mean)
    for precision in --precision={f64,f32}; do
        tolerance=1e-9
        [[ ${formulas[k]} != matern1* ]] || tolerance=1e-7
        [[ $precision != *f32 ]] || tolerance=1e-3
        exits 0 train gp case.csv --mean "${mean#mean}" --cov "${formulas[k]}" --no-standardize \
            --hyp="$(field hyp | xargs | tr ' ' ,)" --iterations 0 "$precision" -o case.model
        agree $tolerance "$(result nll) $(result gradient)" "$(field nlZ) $(field dnlZ)"
        agree 0 "$(result hyp)" "$(field hyp)"
        has out '^nll: -?[0-9.]{16,}$'
        exits 0 predict case.model case.tsv
        agree $tolerance "$(column 1) $(column 2)" "$(field ymu) $(field ys2)"
        has out '^-?[0-9.]{17,},[0-9.]{17,}$'
    done
}

side_by_side check_case {0..15}

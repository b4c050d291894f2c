#!/usr/bin/env bash
# lazymat train gp and lazymat predict, on the default device.
# shellcheck source=tests/cli/common.bash
. "${srcdir:?}/tests/cli/common.bash"

# table COUNT PHASE: a smooth function of two inputs in unlike units, among other columns.
table() {
    awk -v n="$1" -v phase="$2" 'BEGIN {
        print "site,depth,yield <kg>,age,batch"
        for (k = 0; k < n; k++) {
            a = sin(7 * k + phase); b = cos(3 * k * k + phase)
            y = 500 + 100 * sin(2 * a) + 50 * b * b + 2 * sin(k ^ 3 + phase)
            printf "s%d,%.2f,%.3f,%.6f,%d\n", k, 1000 * a, y, 0.01 * b, k
        }
    }'
}
table 60 0 >train.csv
table 15 1 >test.csv
train=(train gp train.csv --target 'yield <kg>' --columns 'age,depth')

echo "fitting and scoring"
exits 0 train gp --help
has out '^Example:'
exits 0 "${train[@]}" --test test.csv --seed 1 --plot fit.svg -o model
[[ $(cut -d: -f1 out | xargs) == 'device samples inputs nll gradient hyp hyp_names jitter test_rmse test_nlpd seconds' ]] ||
    fail "the results' names"
agree 0 "$(result samples) $(result inputs)" '60 2'
has out '^hyp_names: seard.log_ell_1 seard.log_ell_2 seard.log_sf gauss.log_sn$'
has err '^start 3/3  iteration 1  nll '
agree 0.01 "$(result gradient)" '0 0 0 0'
holds "$(result test_rmse) < 3" # the noise's deviation is 1.4, and the targets' 75
nll=$(result nll) hyp=$(result hyp) scores="$(result test_rmse) $(result test_nlpd)"
has fit.svg '>yield &#60;kg&#62;<.*'
has fit.svg '>predicted<'
holds "$(grep -c '<circle' fit.svg) == 15 + 1"

exits 0 "${train[@]}" --seed 1 -o again --quiet
cmp model again || fail "the same seed gave another model"
[[ ! -s err ]] || fail "--quiet showed progress"
fixed=(--hyp="$hyp" --iterations 0)

exits 0 predict model test.csv
has out '^mean,variance$'
agree 1e-9 "$scores" "$(cut -d, -f3 test.csv | paste -d, - out | awk -F, 'NR > 1 {
    e = ($1 - $2) ^ 2; squares += e; nlpd += (e / $3 + log(8 * atan2(1, 1) * $3)) / 2
    } END { printf "%.17g %.17g", sqrt(squares / 15), nlpd / 15 }')"
mv out predicted.csv

echo "the latent variance, and draws"
exits 0 predict model test.csv --latent --draws 400 --seed 3
has out '^mean,latent_variance,draw_1,draw_2,.*,draw_400$'
agree 0.2 "$(awk -F, 'NR == 2 { for (k = 3; k <= NF; k++) sum += ($k - $1) ^ 2; print sum / 400 / $2 }' out)" 1
holds "$(column 2 | cut -d' ' -f1) < $(sed -n '2s/.*,//p' predicted.csv) - 0.5"
refuses 2 'seed.*--draws' predict model test.csv --seed 3

echo "a sparse process"
exits 0 "${train[@]}" "${fixed[@]}" --inducing 1000
agree 1e-6 "$(result inducing) $(result nll)" "60 $nll"
exits 0 "${train[@]}" --inducing 20 --restarts 0 --iterations 60 --test test.csv -o sparse
holds "$(result nll) > $nll && $(result test_rmse) < 4"
rmse=$(result test_rmse)
exits 0 predict sparse test.csv
agree 1e-9 "$rmse" "$(cut -d, -f3 test.csv | paste -d, - out |
    awk -F, 'NR > 1 { sum += ($1 - $2) ^ 2 } END { printf "%.17g", sqrt(sum / 15) }')"
refuses 1 '1500000 points needs .*--inducing' train gp <(yes 1,2 | head -n 1500000) --subset 100

echo "the same columns in other forms"
# pick FIELDS: the columns of a table, in this order.
pick() { awk -F, -v OFS=, "{ print \$${1//,/, \$} }"; }
predicts_the_same() {
    exits 0 predict "$@"
    cmp out predicted.csv || fail "lazymat predict $* differs"
}
predicts_the_same model <(pick 5,2,1,4 <test.csv)
predicts_the_same model <(tail -n +2 test.csv | pick 5,2,3,4,5)
predicts_the_same model <(tail -n +2 test.csv | pick 5,2,4,5)
predicts_the_same model <(tail -n +2 test.csv | pick 4,2)
predicts_the_same model <(tr ,. ';,' <test.csv | gzip) --separator semicolon --decimal-mark comma
exits 0 predict model test.csv -o predicted.npy
has predicted.npy "'<f8'.*'shape': \(15, 2\)"

fits_the_same() {
    exits 0 train gp "$@" "${fixed[@]}" -o again
    agree 1e-12 "$(result nll)" "$nll"
}
pick 4,2,3 <train.csv >plain.csv
pick 4,2 <train.csv >x.csv
pick 3 <train.csv >y.csv
fits_the_same train.csv --target 3 --columns 4,2
fits_the_same plain.csv --inference exact --likelihood Gauss
has err 'the target is the last column, yield'
fits_the_same <(sed '1s/.*/0,1,2/' plain.csv) --header yes
fits_the_same x.csv --labels y.csv --test test.csv --test-labels <(pick 3 <test.csv)
agree 1e-12 "$(result test_rmse) $(result test_nlpd)" "$scores"

# pandas numbers its rows in a column with no name, which leaves the others to go by theirs.
numbered() { awk '{ print (NR > 1 ? NR : "") "," $0 }'; }
exits 0 train gp <(numbered <plain.csv) --iterations 0 -o numbered
exits 0 predict numbered <(pick 4,2,3 <test.csv | numbered)
mv out numbered.out
exits 0 predict numbered <(pick 3,2,4 <test.csv | numbered)
cmp out numbered.out || fail "a column with no name made the others go by place"
exits 0 predict numbered test.csv
cmp out numbered.out || fail "the row numbers were an input"

# An array of two columns: the predictions above.
exits 0 train gp predicted.csv --target mean --iterations 0 -o from_table
mv out from_table.out
exits 0 train gp predicted.npy --target 1 --iterations 0 -o from_array
agree 0 "$(result nll)" "$(sed -n 's/^nll: //p' from_table.out)"
exits 0 predict from_table predicted.npy
mv out from_table.out
exits 0 predict from_array <(pick 2 <predicted.csv)
cmp out from_table.out || fail "an array and a table differ"

echo "one input"
exits 0 "${train[@]}" --columns depth --restarts 0 --subset 30 --test test.csv --plot fit.svg
has err '^start 1/1'
has fit.svg '>95% band<'
has fit.svg '>depth<'
holds "$(grep -c '<circle' fit.svg) == 60 + 15 + 2"
exits 0 "${train[@]}" "${fixed[@]}" --plot fit.svg
holds "$(grep -c '<circle' fit.svg) == 60 + 1"
exits 0 train gp <(printf '0,1\n0,1\n1,2\n') --header no --hyp=0,0,-400 --iterations 0
holds "$(result jitter) > 0"
has err 'jitter of'
exits 0 "${train[@]}" --iterations 2 --quiet
has err 'not converged after 2 iterations'

echo "timestamps in f32"
times() { awk -v k="$1" 'BEGIN { for (; k < 60; k += 2) printf "%d,%.4f\n", 1.7e9 + k, 3e7 + sin(k / 5) }'; }
exits 0 train gp <(times 0) --test <(times 1 | head -n 29) --float32 --plot times.svg -o times
holds "$(result test_rmse) < 0.01"
exits 0 predict times <(echo 1700000007)
agree 3e-10 "$(column 1)" 30000000.98545 # sin(1.4)

echo "a covariance's own columns, and known noise"
# Sales have a week and a level for each shop. Every fifth is far off, and says so.
sales() {
    awk -v k="$1" 'BEGIN {
        print "shop,day [d],sales,error"
        for (; k < 140; k += 2) {
            level = k % 3; bad = k % 5 == 0; day = k / 2.3
            printf "%s,%.4f,%.4f,%g\n", level == 0 ? "north" : level == 1 ? "south" : "west", day,
                level + 2 * sin(day * 0.8976) + (bad ? 3 : 0.05) * sin(k ^ 3), 4.5 * bad
        }
    }'
}
sales 0 >sales.csv
sales 1 >later.csv
weekly=(train gp sales.csv --cov 'periodic[day [d]] + seard[shop]' --noise error --restarts 0)
exits 0 "${weekly[@]}" --no-standardize --test later.csv -o weekly
has out '^hyp_names: periodic\[4\].log_ell .* seard\[1:3\].log_ell_3 seard\[1:3\].log_sf gauss.log_sn$'
agree 0.01 "$(result hyp | awk '{ print exp($2), exp($NF) }')" '7 0.035'
nlpd=$(result test_nlpd)
exits 0 predict weekly later.csv
agree 1e-9 "$nlpd" "$(pick 3,4 <later.csv | paste -d, - out | awk -F, 'NR > 1 {
    s2 = $2 + $4; nlpd += (($1 - $3) ^ 2 / s2 + log(8 * atan2(1, 1) * s2)) / 2
    } END { printf "%.17g", nlpd / 70 }')"

# lin on one column gives K = x x' + diag(1 + noise) = [3 2; 2 8], of which the determinant is 20.
exits 0 train gp <(printf '9,1,1,7,1\n0,5,,8,\n4,3,2,6,2\n') --cov 'lin[3]' --noise 2 --ignore 1 \
    --missing drop --no-standardize --hyp=0 --iterations 0 --test <(echo 1,0,0,1,0)
agree 1e-12 "$(result nll)" "$(awk 'BEGIN { printf "%.17g", (12 / 20 + log(20)) / 2 + log(8 * atan2(1, 1)) }')"
agree 1e-12 "$(result test_nlpd)" 0.91893853320467267 # log(2 pi) / 2

# Three million points, whose kernel matrix would take 36 TB.
{ printf '\0\0\10\2\0\55\306\300\0\0\0\2' && head -c 6000000 /dev/zero; } >huge.idx
refuses 1 'memory' train gp huge.idx

# No device has a part in the rest, and starting a GPU takes a second each time.
export LAZYMAT_DEVICE=cpu

exits 0 "${train[@]}" --iterations 0 --float32 -o narrow
has narrow '"data":\{"dtype":"F32"'

exits 0 "${weekly[@]}" --iterations 0 --test <(pick 1,2,3 <later.csv)
has err 'lacks the column of --noise'

# A row without a variance is dropped as if it were not there, also from the test data.
noisy=(--noise error --iterations 0)
exits 0 train gp <(sed 3d sales.csv) "${noisy[@]}" --test <(sed 4d later.csv)
figures="$(result nll) $(result test_nlpd)"
exits 0 train gp <(sed '3s/[^,]*$//' sales.csv) "${noisy[@]}" --test <(sed '4s/[^,]*$/NA/' later.csv) --missing drop
agree 1e-12 "$(result nll) $(result test_nlpd)" "$figures"
exits 0 train gp <(sed 3d sales.csv) "${noisy[@]}" --test <(sed 4d later.csv) --ignore error
agree 1e-12 "$(result nll) $(result test_nlpd)" "$figures"
exits 0 train gp sales.csv "${noisy[@]}" --ignore 4 --cov 'seiso[1:2]'
has out '^hyp_names: seiso\[1:3,4\].log_ell '

echo "bad usage"
refuses 2 'needs a \] after' "${train[@]}" --cov 'seiso[age'
refuses 2 'mean "cubic"' train gp missing.csv --mean cubic
refuses 2 'covariance "rbf"' "${train[@]}" --cov seiso+rbf
refuses 2 'inference "laplace"' "${train[@]}" --inference laplace
refuses 2 'likelihood "t"' "${train[@]}" --likelihood t
for option in --hyp={,0\,nan\,0\,0,0\,0\,inf\,0,0\,\,0,0\,,1x} --iterations={-1,1.5,} --restarts=x \
    --subset=0 --plot=fit.png --header=maybe --separator=x --colour --epochs=3 --test-labels=y.csv; do
    refuses 2 "${option%%=*}" "${train[@]}" "$option"
done
refuses 2 'one of --target and --labels' "${train[@]}" --labels y.csv
refuses 2 'needs --test-labels' train gp x.csv --labels y.csv --test test.csv
refuses 2 'fits nothing' "${train[@]}" --iterations 0 --restarts 2
refuses 2 'fits nothing' "${train[@]}" --iterations 0 --subset 9
refuses 2 'the same file' "${train[@]}" --plot ./a -o a

echo "failures"
refuses 1 '4 hyperparameters, not 3' "${train[@]}" --hyp=0,0,0
refuses 1 'periodic.*(one|1) input' "${train[@]}" --cov periodic
refuses 1 "'weight'" "${train[@]}" --target weight
refuses 1 "'weight'" "${train[@]}" --cov 'seiso[weight]'
refuses 1 'column 5, batch, which is not an input' "${train[@]}" --cov 'seiso[age,5]'
refuses 1 'periodic takes 1 input, not 3' train gp sales.csv --cov 'periodic[shop]'
refuses 1 'both the noise and an input' "${train[@]}" --noise age
refuses 1 'both the noise and the target' train gp sales.csv --columns 1,2 --noise error
refuses 1 'line 3, column 4: a variance cannot be negative' train gp <(sed '3s/0$/-1/' sales.csv) --noise 4
refuses 1 'line 3, column 4: every row needs a variance' train gp <(sed '3s/0$//' sales.csv) --noise 4 --missing mean
refuses 1 "range '2:9', but the columns run from 1 to 4" train gp sales.csv --cov 'seard[2:9]'
refuses 1 "'age' twice" "${train[@]}" --columns age,age
refuses 1 'both the target and an input' "${train[@]}" --columns 2,3
refuses 1 "no column is '3'" train gp predicted.npy --target 3
refuses 1 'no column is left' train gp y.csv
refuses 1 'line 3, column 1' train gp <(sed '3s/^[^,]*/nan/' plain.csv)
refuses 1 'line 4, column 3' train gp <(sed '4s/[^,]*$/inf/' plain.csv)
refuses 1 'line 5, column 1' predict model <(sed '5s/^[^,]*/NaN/' plain.csv)
{ head -c -8 predicted.npy && printf '\0\0\0\0\0\0\370\177'; } >nan.npy
refuses 1 'nan.npy: .*15, column 2: .*missing' train gp nan.npy
refuses 1 'no rows' train gp <(head -n 1 plain.csv)
refuses 1 '60 targets, but test.csv has 15' "${train[@]}" --test test.csv --test-labels y.csv
refuses 1 'one column, not 2' train gp x.csv --labels x.csv
refuses 1 'with the target, yield <kg>' "${train[@]}" --test x.csv
refuses 1 'predicted.npy: .*with the target' "${train[@]}" --test predicted.npy
refuses 1 "no column is 'age'" predict model y.csv
refuses 1 'has 3 columns' predict model <(tail -n +2 plain.csv)
refuses 2 '.gp. has no --codes' predict model test.csv --codes
refuses 1 'nowhere/model' "${train[@]}" -o nowhere/model
refuses 1 'nowhere/fit.svg' "${train[@]}" --plot nowhere/fit.svg
cp y.csv targets
refuses 1 'replace an input' train gp x.csv --labels targets --plot targets

#!/usr/bin/env bash
# What earlier releases of the command saved still opens, and predicts what it did then. The files
# in models/ are never written again: a new version of a format adds one.
# shellcheck source=tests/cli/common.bash
. "${srcdir:?}/tests/cli/common.bash"
models=$srcdir/tests/cli/models

bars 8 0 >bars.idx
flows 8 0 >flows.csv
cut -d, -f2,3 flows.csv >numbers.csv
fields 0 >scene.tif

# predicts MODEL DATA HEADER FIRST_ROW
predicts() {
    exits 0 predict "$models/$1.safetensors" "$2"
    [[ $(head -n 1 out) == "$3" ]] || fail "$1 has other columns"
    agree 1e-4 "$(sed -n '2s/,/ /gp' out)" "$4"
}
predicts autoencoder-1 numbers.csv x0,x1 '43.482005 -0.7853978'
predicts rbm-1 flows.csv code0,code1,code2 '0.9851275 0.05075913 0.02071626'
predicts dbn-1 flows.csv label,p_attack,p_normal 'normal 0.01344203 0.986558'
predicts codebook-1 bars.idx label,p_0,p_1,p_2,p_3 '0 0.9908688 0.003832579 0.00000305 0.005295646'
predicts cnn-1 bars.idx label,p_0,p_1,p_2,p_3 '0 0.9925569 0.005087288 0.0002691 0.002086694'
predicts gp-1 numbers.csv mean,variance '172.108 65229.43'
printf 'site,day,price\nsouth,2024-03-03,\n' >gap.csv
predicts autoencoder-coded-1 gap.csv day,price,site=north,site=south '19784.945 2.46127 0.562228 0.437772'
predicts gp-coded-1 gap.csv mean,variance '30000004.41 0.257868'
echo 1,0,1,0,1 >row.csv
predicts ../../nn/models/logistic-1 row.csv label,p_0,p_1 '0 0.5665204 0.4334796'

if has_gdal; then
    echo "the scene's map, taken for labels, agrees with the labels that it learned"
    field_labels 0 >labels.tif
    for version in 1 2; do
        exits 0 predict "$models/scene-$version.safetensors" scene.tif -o map.tif
        exits 0 train scene scene.tif --labels map.tif --test-labels labels.tif --window 3 \
            --levels 0 --epochs 300 --quiet
        has out '^test_accuracy: 1.0+$'
    done
else
    refuses 1 'built without it' predict "$models/scene-1.safetensors" scene.tif -o map.tif
    refuses 1 'built without it' train scene scene.tif --labels scene.tif
fi

echo "checkpoints go on"
cp "$models/rbm-checkpoint-1.safetensors" rbm.checkpoint
exits 0 train rbm bars.idx --hidden 2 --epochs 1300 --persistent --resume -o rbm
cp "$models/dbn-checkpoint-1.safetensors" dbn.checkpoint
exits 0 train dbn flows.csv --hidden 2 --epochs 3 --classifier-epochs 3000 --resume -o dbn
has out '^train_accuracy: 1.0+$'
seq 0 11 | awk '{ print $1 "," $1 * 7 % 5 + $1 }' >steps.csv
exits 0 train gp steps.csv --target 2 --restarts 1
unbroken=$(result nll)
cp "$models/gp-checkpoint-3.safetensors" gp.checkpoint
exits 0 train gp steps.csv --target 2 --restarts 1 --resume -o gp
agree 1e-4 "$(result nll)" "$unbroken"

echo "a newer version of any kind is refused"
for model in "$models"/*.safetensors "$srcdir"/tests/nn/models/{net,logistic}-1.safetensors; do
    LC_ALL=C sed 's/"lazymat.version":"[1-8]"/"lazymat.version":"9"/' "$model" >newer
    output=out.csv
    [[ $model != */scene-* ]] || output=out.tif
    [[ $output == out.csv ]] || has_gdal || continue
    refuses 1 'newer lazymat.*version 9' predict newer bars.idx -o $output
done

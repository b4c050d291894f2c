#!/usr/bin/env bash
# Tables and lists of labels as people save them, and what the command says of them.
# shellcheck source=tests/cli/common.bash
. "${srcdir:?}/tests/cli/common.bash"
export LAZYMAT_DEVICE=cpu # files are read on the host

flows 24 0 >flows.csv
dbn=(train dbn --hidden 4 --epochs 1 --classifier-epochs 1 --quiet)
exits 0 "${dbn[@]}" flows.csv -o dbn.model
exits 0 predict dbn.model flows.csv
mv out predicted

echo "a dash is the standard stream, or is refused"
exits 0 predict dbn.model - -o - <flows.csv
cmp out predicted
for option in --output --log --checkpoint --pictures; do
    refuses 1 'standard output' "${dbn[@]}" - "$option" - <flows.csv
done
[[ ! -e - ]] || fail "a file is named -"

#!/bin/bash
# bench/compare.py: verdicts from made-up figures, peers that fail, and one real run.
# shellcheck source=/dev/null
source "${srcdir:?}/tests/bench/expect.bash"
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
    echo "skipped: this needs Python 3.10"
    exit 77
fi
compare=(python3 -B "$srcdir/bench/compare.py")

cat >saved.csv <<'END'
workload,peer,metric,value
,,GPU,Card A
gemm_f32_1001,lazymat GPU,microseconds,104
gemm_f32_1001,CUDA C,microseconds,100
gemm_f64_4001,lazymat GPU,microseconds,106
gemm_f64_4001,CUDA C,microseconds,100
addt_8192,lazymat GPU,microseconds,100
addt_8192,PyTorch eager,microseconds,400
addt_8192,CuPy,microseconds,200
addt_8192,JAX,microseconds,"failed: a, b"
pool_100000,lazymat GPU,microseconds,
pool_100000,lazymat GPU,value,1.2
gp_nll_grad_8000,lazymat GPU,microseconds,10
gp_nll_grad_8000,lazymat GPU,value,600
gp_nll_grad_8000,PyTorch by hand,microseconds,30
gp_nll_grad_8000,PyTorch by hand,value,900
stack_solve_100000x8,lazymat GPU,microseconds,100
stack_solve_100000x8,PyTorch eager,microseconds,190
stack_solve_100000x8,lazymat 2 threads,microseconds,1000
stack_solve_100000x8,Eigen 1 thread,microseconds,2100
gemm_bf16_4096,lazymat GPU,microseconds,100
gemm_bf16_4096,PyTorch eager,microseconds,96
solve_2048,lazymat GPU,microseconds,116
solve_2048,PyTorch eager,microseconds,100
peak_sum_200,lazymat GPU,microseconds,
peak_sum_200,lazymat GPU,value,12.5
END
run 0 "${compare[@]}" --from saved.csv
has out '^- GPU: Card A$'
has out '^\| gemm_f32_1001 \| GPU \| 104 \| CUDA C \| 100 \| 0.96 \| within 5% \| met \|$'
has out '^\| gemm_f64_4001 .* 0.94 .*not met'
has out '^\| addt_8192 .* CuPy \| 200 \| 2.00 .* open: no figure for .*JAX'
has out '^\| chain_8192 .*not run.*not measured'
has out '^\| pool_100000 \| GPU \| 1.2 .*not met'
has out '^\| gp_nll_grad_8000 .* 3.00 \| 2.2 times \| met'
has out '^\| gp_nll_grad_8000 .* 1.50 \| half the memory .*not met'
has out '^\| addt_8192 \| JAX \| failed: a, b \|$'
has out '^\| stack_solve_100000x8 \| GPU .* 1.90 \| 2 times .*not met'
has out '^\| stack_solve_100000x8 \| 2 threads .* Eigen 1 thread .* 2.10 \| 2 times \| met'
has out '^\| gemm_bf16_4096 .* 0.96 \| 0.95 times \| met'
has out '^\| solve_2048 .* 0.9 times .*not met'
has out '^\| peak_sum_200 \| GPU \| 12.5 \| extra MB '

# The chart has a bar for each headline that was measured, a loss too, against all of its peers.
cat >headline.csv <<'END'
workload,peer,metric,value
,,GPU,<A&B>
gp_nll_grad_20000,lazymat GPU,microseconds,10
gp_nll_grad_20000,PyTorch by hand,microseconds,30
simard_infer_b1,lazymat GPU,microseconds,100
simard_infer_b1,PyTorch eager,microseconds,900
simard_infer_b1,torch.compile + graph,microseconds,50
END
run 1 "${compare[@]}" --from headline.csv --chart chart.svg
has err 'simard_infer_b1 has no time for torch.compile$'
echo simard_infer_b1,torch.compile,microseconds,200 >>headline.csv
run 0 "${compare[@]}" --from headline.csv --chart chart.svg
python3 -c 'import xml.dom.minidom as x; x.parse("chart.svg")' || fail "the chart is not XML"
has chart.svg 'fill="#c8452f"'
has chart.svg '>0.50×<'
has chart.svg '>3.00×<'
has chart.svg '>Our own workloads: 1.22×<'
[[ $(grep -c 'class="bar"' chart.svg) == 2 ]] || fail "the chart should have two bars"

printf '%s\n' workload,peer,metric,value ',,GPU,Card B' \
    'gemm_f64_4001,lazymat GPU,microseconds,50' >later.csv
run 0 "${compare[@]}" --from saved.csv --from later.csv
has out '^\| gemm_f64_4001 .* 2.00 .* met \|$'
has out 'different machines'

# What a run prints is what its CSV rebuilds.
run 0 "${compare[@]}" --build "${builddir:?}" --sides lazymat-2 --workloads 'muladd_*' --csv run.csv
has run.csv '^muladd_4,lazymat 2 threads,microseconds,[0-9.]+$'
has out '^- BLAS core: '
mv out first
run 0 "${compare[@]}" --from run.csv
cmp first out || fail "the saved results give another table"

# A peer that dies keeps the rows that it gave, and the rest say why.
mkdir -p mock/bench
cat >mock/bench/peer-eigen <<'END'
#!/bin/sh
printf 'workload,peer,microseconds\nchain_4096,Eigen,%s\n' "$OMP_NUM_THREADS"
echo 'out of luck' >&2
exit 1
END
printf '#!/bin/sh\nexec sleep 60\n' >mock/bench/peer-cublas
chmod +x mock/bench/*
run 1 "${compare[@]}" --build mock --sides lazymat-2,eigen-2 --workloads chain_4096,addt_4096
has out '^\| chain_4096 \| 2 threads \| failed \| Eigen 2 threads \| 2.00 \|'
has out '^\| addt_4096 \| Eigen 2 threads \| failed: out of luck \|$'
run 1 "${compare[@]}" --build mock --sides cublas --workloads alloc_4096 --timeout 0.1
has out '^\| alloc_4096 \| CUDA C \| failed: stopped after 0.1 s \|$'

# The sweep divides Eigen's time by lazymat's, and takes Eigen's maps from one thread.
cat >mock/bench/peer-eigen <<'END'
#!/bin/sh
echo workload,peer,microseconds
for name; do case $name in --* | cpu) ;; *) echo "$name,,$((6 / OMP_NUM_THREADS + 2))" ;; esac done
END
cp mock/bench/peer-eigen mock/bench/lazymat-bench
sweep=(python3 -B "$srcdir/bench/cpu_sweep.py" --rounds 1 --largest 128)
run 0 "${sweep[@]}" --build mock --rows chain gemm_f32
has out '^\| chain \| 1.60 \(5.00\) \| 1.60 '
has out '^\| gemm_f32 \| 1.00 \(5.00\) \|  \|'
run 1 "${sweep[@]}" --build nowhere
has err 'not built'

# A group of lazymat-bench stands for its members.
mkdir -p grouped/bench
cp mock/bench/peer-eigen grouped/bench
printf '#!/bin/sh\nexec "%s" "$@"\n' "$builddir/bench/lazymat-bench" >grouped/bench/lazymat-bench
chmod +x grouped/bench/*
run 0 "${compare[@]}" --build grouped --sides eigen-1 --workloads 'extended,gemm_f32_400?' --csv group.csv
[[ $(grep -c '^stack_.*,Eigen 1 thread,' group.csv) == 6 ]] || fail "the group has six stacks"
has group.csv '^gemm_f32_4000,'

# Each member of the group "ordering" has a goal on both devices. Seven ratios of 1 and one of 256
# have the geometric mean 2, which is given only when all eight are there.
mapfile -t ordering < <("$builddir/bench/lazymat-bench" --list ordering)
{
    echo workload,peer,metric,value
    printf '%s,lazymat GPU,microseconds,1\n' "${ordering[@]}"
    printf '%s,PyTorch eager,microseconds,1\n' "${ordering[@]}" | grep -v spmv
} >ordering.csv
run 0 "${compare[@]}" --from ordering.csv
for name in "${ordering[@]}"; do
    has out "^\| $name \| GPU \| 1.00 \| PyTorch eager .* times "
    has out "^\| $name \| 2 threads .* NumPy .* no slower "
done
has out '^\| ordering \(geometric mean of 8\) .* not measured'
echo spmv_2000000_skewed,PyTorch eager,microseconds,256 >>ordering.csv
run 0 "${compare[@]}" --from ordering.csv
has out '^\| ordering .* 2.00 \| 1.3 times \| met'

# Outside work races the fastest of all its peers, and a peer counts only with lazymat's checksum.
{
    echo workload,peer,metric,value
    for name in $("$builddir/bench/lazymat-bench" --list npbench everyday); do
        printf "$name,%s,microseconds,%s\n" 'lazymat GPU' 10 'PyTorch eager' 40 \
            'torch.compile + graph' 30 JAX 13 CuPy 50
    done
    for name in $("$builddir/bench/lazymat-bench" --list npbench_cpu); do
        printf "$name,%s,microseconds,%s\n" 'lazymat 2 threads' 10 NumPy 20 'JAX 2 threads' 30
    done
} >outside.csv
run 0 "${compare[@]}" --from outside.csv
has out '^\| npbench \(geometric mean of 21\) .* 1.30 \| 1.2 times \| met'
has out '^\| everyday \(geometric mean of 19\) .* 1.46 \| 1.4 times \| met'
has out '^\| npbench_cpu \(geometric mean of 11\) .* 2.00 \| 1.8 times \| met'
# The manual takes the rows that were measured, keeps the others, and is what the chart shows.
mkdir manual
cp "$srcdir/docs/performance.md" manual
printf '%s\n' ',,GPU,NVIDIA X9 80GB' ',,CPU,Chip' 'lstm_train_plain,lazymat GPU,microseconds,10' \
    'lstm_train,PyTorch eager,microseconds,5' >>outside.csv
run 0 "${compare[@]}" --from outside.csv --manual manual
has manual/performance.md '^\| .lu_700. \| 10.0 \| JAX \| 13.0 \| 1.30 \| X9 \|$'
has manual/performance.md '^\| .lstm_train_plain. .* † \| 5.00 \| 0.50 '
has manual/performance.md '^\| geometric mean [ |]*2.00 '
cmp <(grep gemm_f64 "$srcdir/docs/performance.md") <(grep gemm_f64 manual/performance.md) ||
    fail "a row that was not measured has changed"
has manual/speed.svg '>NPBench: 1.30×<'
has manual/speed.svg '>LeNet-5, training<'
printf 'lu_700,%s,value,%s\nlu_700,%s,unit,checksum\n' JAX 7 JAX CuPy 8.01 CuPy \
    'lazymat GPU' 8 'lazymat GPU' >>outside.csv
run 0 "${compare[@]}" --from outside.csv
has out "^\| lu_700 \| JAX \| failed: its checksum is 7, and lazymat's 8 \|$"
has out '^\| lu_700 .* 3.00 .* open: no figure for JAX \|$'
has out '^\| npbench \(.* not measured'

# Peers that compile side by side time nothing until all are ready, and then take turns.
cat >turns.py <<END
import sys
sys.path.append("$srcdir/bench")
from sides import Side, runs_in_turn
script = """echo compiled >>log; echo ready; read -r _; echo starts >>log; sleep 0.1
echo ends >>log; echo workload,microseconds; echo \$0,1"""
plan = [(Side(name, ("sh", "-c", script), processes=1), [name]) for name in "ab"]
print(*(record.workload + record.value for run in runs_in_turn(plan, 60) for record in run.records()))
END
run 0 python3 -B turns.py
has out '^a1 b1$'
[[ $(xargs <log) == "compiled compiled starts ends starts ends" ]] || fail "the peers overlapped"

# The real peers check their own results, where this machine has them.
stacks=(stack_{matmul,cholesky,solve}_37x8)
indexed=(gather_99_of_7 {histogram,sums}_999_in_20)
ordering=({sort,argsort,cumsum,top3}_67x{1,9} "${indexed[@]}" kmeans_sums_300 add_to_9_of_5_cols
    spmv_99_skewed)
run 0 "$builddir/bench/peer-loops" "${indexed[@]}"
lines out 4
if python3 -c 'import numpy' 2>/dev/null; then
    export LAZYMAT_BENCH_MS=0.001
    "$builddir/bench/lazymat-bench" --csv "${outside[@]:?}" >ours.csv
    run 0 python3 -B "$srcdir/bench/peers/outside_peers.py" numpy --cpu NumPy "${outside[@]}"
    awk -F, 'NR == FNR { ours[$1] = $4; next } FNR > 2 && ($4 / ours[$1] - 1) ^ 2 > 1e-6 { exit 1 }' \
        ours.csv out || fail "a checksum of NumPy's differs"
fi
if python3 -c 'import scipy' 2>/dev/null; then
    run 0 python3 -B "$srcdir/bench/peers/ordering_peers.py" numpy "${ordering[@]}"
fi
if [[ -x $builddir/bench/peer-eigen ]]; then
    run 0 "$builddir/bench/peer-eigen" "${stacks[@]}"
fi
if python3 -c 'import numpy, torch' 2>/dev/null; then
    run 0 python3 -B "$srcdir/bench/peers/gpu_peers.py" torch --device cpu "${stacks[@]}" \
        gemm_bf16_67 solve_67
    run 0 python3 -B "$srcdir/bench/peers/ordering_peers.py" torch --device cpu "${ordering[@]}"
fi

# A whole command counts only if it reaches the accuracy.
mkdir -p mock/cli
for accuracy in 0.99 0.5; do
    printf '#!/bin/sh\necho test_accuracy: %s\n' $accuracy >mock/cli/lazymat
    chmod +x mock/cli/lazymat
    run "$([[ $accuracy == 0.5 ]] && echo 1 || echo 0)" "${compare[@]}" --build mock \
        --sides dbn-lazymat --csv dbn.csv
done
has dbn.csv '^dbn_mnist,lazymat command,value,0.99$'
has out 'failed: the accuracy is only 0.5'

run 2 "${compare[@]}" --sides numpy
has err "no side fits 'numpy'"
run 2 "${compare[@]}" --workloads chain_5
has err "no workload fits 'chain_5'"
run 1 "${compare[@]}" --from missing.csv
has err 'missing.csv'
echo precious >other.csv
run 1 "${compare[@]}" --build mock --sides eigen-2 --csv other.csv
has err 'other.csv: the first line'
lines other.csv 1

#!/bin/bash
# lazymat-bench at tiny sizes, on the default device: the form of its output, and bad usage.
# shellcheck source=/dev/null
source "${srcdir:?}/tests/bench/expect.bash"
bench=${builddir:?}/bench/lazymat-bench
number='[0-9]+(\.[0-9]+)?'

maps=(chain_67 copy_5 sqerr_67 colsum_67 rowsum_67 addt_67 block_67)
products=(gemm_f32_67 gemm_tf32_67 gemm_f64_5 muladd_4 autoencoder_5_b3 autoencoder_9_b20_d2_i11
    rbm_9x5_b3 rbm_20x11_b9_cd3 rbm_9x5_b8_f64 rbm_9x5_b8_tf32
    lenet5_train_b9_s37 wide_train_b1 simard_infer_b3
    gpt_train_12_t5_b4_l2_h3 lstm_train_5_t4_b4_i3)
loops=(gpt2_decode_f32_16_t70_l2_h2_v50 gpt2_decode_bf16_16_t5_l2_h2_v50
    gpt_train_plain_12_t20_b4_l1_h3 lstm_train_plain_5_t4_b4_i3)
run 0 "$bench" --csv --no-limits "${maps[@]}" "${products[@]}" "${loops[@]}" pool_2000 alloc_4096
lines out $((${#maps[@]} + ${#products[@]} + ${#loops[@]} + 3))
lines err 0
has out '^workload,device,microseconds,value,unit,percent_of_limit,transfers,allocations,compiles$'
# Warm steps make no transfer or compile and, while the pool is on, no allocation.
warm=0,0,0
[[ ${LAZYMAT_POOL:-} != off ]] || warm='0,[0-9]+,0'
for name in "${maps[@]}"; do
    has out "^$name,[cg]pu,$number,$number,GB/s,,$warm$"
done
for name in "${products[@]}"; do
    has out "^$name,[cg]pu,$number,$number,GFLOP/s,,$warm$"
done
# A GPU fuses a loop of plain statements once it has come round, which may be after the warm-up.
for name in "${loops[@]}"; do
    has out "^$name,[cg]pu,$number,$number,G(B|FLOP)/s,,0,[0-9]+,[0-9]+$"
done
has out "^pool_2000,[cg]pu,,$number,bytes/byte,,,,$"
has out "^alloc_4096,[cg]pu,$number,,,,$warm$"
# Speed times time is the work: three matrices of floats, and 2 n^3 flops.
awk -F, 'function near(work) { found += ($3 * $4 * 1000 / work - 1) ^ 2 < 1e-6 }
    $1 == "chain_67" { near(3 * 4 * 67 ^ 2) }
    $1 == "gemm_f32_67" { near(2 * 67 ^ 3) }
    END { exit found != 2 }' out || fail "a speed does not fit its time"

run 0 "$bench" --csv gemm_error_signed_67 gemm_error_positive_67
has out "^gemm_error_signed_67,[cg]pu,,$number,times SGEMM's,"
has out "^gemm_error_positive_67,[cg]pu,,$number,times SGEMM's,"

run 0 "$bench" --csv --no-limits 'stack_{matmul,cholesky,solve}_{1x1,37x8,3x67}' gemm_bf16_67 \
    solve_67 peak_program_3 peak_sum_3
lines out 14
for kind in matmul cholesky solve; do
    has out "^stack_${kind}_37x8,[cg]pu,$number,$number,GB/s,"
done
has out "^gemm_bf16_67,[cg]pu,$number,$number,GFLOP/s,"
has out "^solve_67,[cg]pu,$number,$number,GFLOP/s,"
has out "^peak_sum_3,[cg]pu,,$number,extra MB,"
# The program needs at least its one temporary.
has out "^peak_program_3,[cg]pu,,[1-9][0-9.]*,extra MB,"

run 0 "$bench" --csv --no-limits '{sort,argsort,cumsum,top1}_{1x1,5000x1,67x9}' top20_67x9 \
    gather_99_of_7 '{histogram,sums}_999_in_{2,2000}' kmeans_sums_300 add_to_9_of_5_cols spmv_99_skewed
lines out 22
has out "^argsort_67x9,[cg]pu,$number,$number,GB/s,"
has out "^spmv_99_skewed,[cg]pu,$number,$number,GB/s,"
run 1 "$bench" --no-limits top9_8x2
has err '^lazymat-bench: top9_8x2: '

run 0 "$bench" --csv gp_nll_60 gp_nll_grad_60 gp_predict_60_m7 gp_nll_60_mb50 gp_sparse_grad_60_m7
lines out 6
has out "^gp_nll_grad_60,[cg]pu,$number,$number,peak MB,"

run 0 env LAZYMAT_BENCH_MS=0.001 "$bench" --csv "${outside[@]:?}"
for name in "${outside[@]}"; do
    has out "^$name,[cg]pu,$number,$number,checksum,"
done
run 1 "$bench" --csv jacobi_2d_1_t1 cavity_flow_1_t1_s1 atax_999999999x999999999
lines out 1
lines err 3

# The sweep over shapes checks each of its rows.
run 0 env LAZYMAT_BENCH_MS=0.001 "$bench" --csv --no-limits --device cpu shapes_20
lines out $(($("$bench" --list shapes_20 | wc -l) + 1))
has out "^shape_rowsoftmax_3x3x44_f32,cpu,$number,$number,GB/s,"
has out '^shape_sqdist1_400x1_f64_strided,'
run 0 "$bench" --list shapes_20_{scans,copy}
[[ $(cut -d_ -f2 out | uniq | xargs) == "colcumsum rowcumsum copy" ]] || fail "parts of the sweep"
run 0 "$bench" --cliffs --csv shape_colsum_5x3_f32
awk -F, 'NR > 1 && ($3 <= 50 || $6 >= 20) { exit 1 }' out || fail "that row is no cliff"
run 2 "$bench" --cliffs --no-limits copy_4
has err 'needs the limits'

run 0 "$bench" --device cpu gemm_f32_4..8
has out '^device: cpu .*BLAS core: '
has out '^workload +microseconds +value +% of limit +transfers +allocations +compiles$'
has out "^gemm_f32_8 +$number +$number GFLOP/s +$number +0 +[0-9]+ +0$"
has out "^limit: $number GFLOP/s, from gemm_f32_2048$"

run 0 "$bench" --plot sweep.svg autoencoder_3_b1..4
has sweep.svg '>autoencoder_3_bB<'
has sweep.svg '>CPU<'
run 1 "$bench" --plot sweep.svg copy_4 chain_4
has err 'chain_4: a plot is of one kind'
run 1 "$bench" --plot missing/sweep.svg copy_4
lines out 0

run 0 "$bench" --list autoencoder_3..12_b1..2
[[ $(xargs <out) == "$(echo autoencoder_{3,6,12}_b{1,2})" ]] || fail "ranges do not double"
run 0 "$bench" --csv 'dense_{up,down,update}_9x5_b3{,_f64}'
lines out 7
has out "^dense_update_9x5_b3_f64,[cg]pu,$number,$number,times BLAS,"
run 2 "$bench" 'copy_{4,8'
run 0 "$bench" --list
has out '^chain_8192$'
run 0 "$bench" --list stacks
[[ $(sort out) == "$(printf '%s\n' stack_{cholesky,matmul,solve}_{100000x8,4096x64})" ]] ||
    fail "the group of stacks is not three kinds at two sizes"
run 0 "$bench" --list sweeps
has out '^gemm_f64_4096$'
has out '^autoencoder_1000_b128_d8_i784$'
run 0 "$bench" --help
has out '^  gemm_tf32_N '
has out '^Example: lazymat-bench '
run 0 env LAZYMAT_DEVICE=cpu "$bench" --info
has out '^device: cpu$'

# Bad usage is refused before anything runs.
for name in chain chain_ chain_0 chain_-4 chain_4x chain_08 chain_12345678901234567890 chain_8..4 \
    chain_..4 chain_4.. chain_1..2..4 gemm_f16_8 autoencoder_8 stack_solve_8 stack_solve_0x8 \
    shapes_3 shapes_20_nothing shape_sum_5x0_f32 shape_sum_5x3 shape_sum_5x3_f32_bent \
    '' "chain_$(printf '4%.0s' {1..300})"; do
    run 2 "$bench" copy_4 "$name"
    has err "no workload or group is named '$name'"
    lines out 0
done
run 2 "$bench" --bogus
has err 'bogus'
run 2 "$bench" --device tpu
has err "cpu or gpu, not 'tpu'"

# A workload that cannot run says why, and the others go on.
run 1 "$bench" --csv --no-limits block_7 chain_999999999 autoencoder_2_b2_d999_i2 copy_4 \
    stack_solve_999999999x999999999
has err '^lazymat-bench: block_7: .*at least 8'
has err '^lazymat-bench: chain_999999999: .*999999999'
has err '^lazymat-bench: autoencoder_2_b2_d999_i2: at most 64'
has err '^lazymat-bench: stack_solve_999999999x999999999: '
has out '^copy_4,'
lines out 2

# A GPU that is asked for is never replaced by the CPU.
run 1 env CUDA_VISIBLE_DEVICES= "$bench" --device gpu copy_4
has err 'LM_ERR_DEVICE'
lines out 0
run 1 env CUDA_VISIBLE_DEVICES= LAZYMAT_DEVICE=gpu "$bench" copy_4
has err 'LM_ERR_DEVICE'

status=0
"$bench" --list >/dev/full 2>err || status=$?
((status == 1)) || fail "a full disk went unnoticed"

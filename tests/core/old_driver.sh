#!/usr/bin/env bash
# With a driver that is too old, a CUDA build says so and uses the CPU. The drivers are mocks.
# shellcheck source=tests/package/common.bash
. "${srcdir:?}/tests/package/common.bash"

cat >program.c <<'END'
#include <lazymat.h>
int main(void) { return puts(lm_info("gpu")) < 0 || lm_value(lm_sum(lm_ones(2, 3))) != 6; }
END
link_program "$CC" program program.c

# says VERSION MESSAGE FUNCTION...: the driver has those functions, and tells its version.
says() {
    {
        echo "int cuDriverGetVersion(int *version) { *version = $1; return 0; }"
        printf 'int %s(void) { return 0; }\n' "${@:3}"
    } >driver.c
    compile "$CC" -shared -fPIC -o libcuda.so.1 driver.c
    LAZYMAT_DEVICE='' LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH ./program >said || fail "$(cat said)"
    grep -qF "$2" said || fail "a driver for $1: $(cat said)"
}

# All that the back end loads, under the names with which the toolkit's header picks a version.
mapfile -t all < <(strings -d "$libdir/liblazymat.so" | grep -xE 'cu[A-Z]\w+' | sort -u |
    grep -vx cuDriverGetVersion)
((${#all[@]} > 0)) || exit 77 # there is only a static library

says 11040 'the NVIDIA driver is too old: it runs CUDA 11.4' cuInit cuGetErrorString
says 11080 'the NVIDIA driver is too old: it runs CUDA 11.8' "${all[@]}"
says 99000 'it has no cuDeviceGet' cuInit cuGetErrorString

# Reads Automake's test logs and prints "PASSED FAILED SKIPPED". Each cmocka test counts once, and
# so does each script. A test that never ends is a failure, and so is a program that fails after
# its tests have passed, as it does when a sanitizer finds a leak. The members of a cluster each run
# a test, and their lines are mixed, so tests are followed by name.

function ends() {
    return running[$NF] > 0 && running[$NF]--
}

function close_log() {
    for (name in running)
        failed += running[name]
    delete running
    if (verdict == "SKIP")
        skipped++
    else if (verdict != "PASS")
        failed += (failed == failed_before)
    else if (started == 0)
        passed++
}

FNR == 1 {
    if (NR > 1)
        close_log()
    started = 0
    verdict = ""
    failed_before = failed
}

/\[ RUN      \]/ { running[$NF]++; started++ }
/\[       OK \]/ && ends() { passed++ }
/\[  FAILED  \]/ && ends() { failed++ }
/\[  SKIPPED \]/ && ends() { skipped++ }
/(PASS|SKIP|FAIL|ERROR) [^ ]+ \(exit status: [0-9]+\)$/ {
    verdict = substr($(NF - 4), length($(NF - 4)) - 3)
}

END {
    if (NR > 0)
        close_log()
    print passed + 0, failed + 0, skipped + 0
}

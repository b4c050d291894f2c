# Reads Automake's test logs and prints "PASSED FAILED SKIPPED". Each cmocka test counts once, and
# so does each script. A test that never ends is a failure, and so is a program that fails after
# its tests have passed, as it does when a sanitizer finds a leak.

function close_log() {
    failed += running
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
    running = started = 0
    verdict = ""
    failed_before = failed
}

/\[ RUN      \]/ { failed += running; running = 1; started++ }
running && /\[       OK \]/ { passed++; running = 0 }
running && /\[  FAILED  \]/ { failed++; running = 0 }
running && /\[  SKIPPED \]/ { skipped++; running = 0 }
/(PASS|SKIP|FAIL|ERROR) [^ ]+ \(exit status: [0-9]+\)$/ {
    verdict = substr($(NF - 4), length($(NF - 4)) - 3)
}

END {
    if (NR > 0)
        close_log()
    print passed + 0, failed + 0, skipped + 0
}

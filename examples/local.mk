# `make check` builds these, and tests/package/examples.sh checks what they print.
check_PROGRAMS += \
    examples/autoencoder \
    examples/classify \
    examples/conjugate_gradients \
    examples/heat \
    examples/immune \
    examples/kmeans \
    examples/logistic_regression \
    examples/mauna_loa \
    examples/monte_carlo

examples_autoencoder_LDADD = liblazymat-nn.la liblazymat-io.la liblazymat.la
examples_classify_LDADD = liblazymat-nn.la liblazymat-io.la liblazymat.la
examples_conjugate_gradients_LDADD = liblazymat.la
examples_heat_LDADD = liblazymat.la
examples_immune_LDADD = liblazymat-io.la liblazymat.la
examples_kmeans_LDADD = liblazymat.la
examples_logistic_regression_LDADD = liblazymat.la
examples_mauna_loa_LDADD = liblazymat-gp.la liblazymat-io.la liblazymat.la -lm
examples_monte_carlo_LDADD = liblazymat.la

# `make check` builds these, and tests/package/examples.sh and programs.sh check what they print.
check_PROGRAMS += \
    examples/autoencoder \
    examples/char_gpt \
    examples/classify \
    examples/conjugate_gradients \
    examples/gaussian_mixture \
    examples/gpt2 \
    examples/heat \
    examples/heat_3d \
    examples/immune \
    examples/kalman \
    examples/kmeans \
    examples/logistic_regression \
    examples/lstm \
    examples/mauna_loa \
    examples/molecule \
    examples/monte_carlo \
    examples/nearest_neighbours \
    examples/pagerank

examples_autoencoder_LDADD = liblazymat-nn.la liblazymat-io.la liblazymat.la
examples_char_gpt_LDADD = liblazymat-nn.la liblazymat.la -lm
examples_classify_LDADD = liblazymat-nn.la liblazymat-io.la liblazymat.la
examples_conjugate_gradients_LDADD = liblazymat.la
examples_gaussian_mixture_LDADD = liblazymat-io.la liblazymat.la -lm
examples_gpt2_SOURCES = \
    examples/gpt2.c examples/gpt2_model.h examples/gpt2_tokenizer.c examples/gpt2_tokenizer.h
examples_gpt2_CPPFLAGS = $(AM_CPPFLAGS) $(IO_CFLAGS)
examples_gpt2_LDADD = liblazymat-io.la liblazymat.la $(IO_LIBS) -lm
examples_heat_LDADD = liblazymat.la
examples_heat_3d_LDADD = liblazymat.la
examples_immune_LDADD = liblazymat-io.la liblazymat.la
examples_kalman_SOURCES = examples/kalman.cpp
examples_kalman_LDADD = liblazymat.la
examples_kmeans_LDADD = liblazymat.la
examples_logistic_regression_LDADD = liblazymat.la
examples_lstm_LDADD = liblazymat-nn.la liblazymat.la
examples_mauna_loa_LDADD = liblazymat-gp.la liblazymat-io.la liblazymat.la -lm
examples_molecule_LDADD = liblazymat.la -lm
examples_monte_carlo_LDADD = liblazymat.la
examples_nearest_neighbours_LDADD = liblazymat-io.la liblazymat.la
examples_pagerank_LDADD = liblazymat-io.la liblazymat.la

/* What Eigen cannot be asked: costs beside the C API, lifetimes, errors, and mixing with C. */
#include <lazymat.hpp>

#include <functional>
#include <thread>

extern "C" {
#include "tests/harness.h"
}

using namespace lm;
using Work = std::function<void()>;

static MatrixXd ramp(Index rows, Index cols)
{
    return VectorXd::LinSpaced(rows * cols, 1, double(rows * cols)).reshaped(rows, cols);
}

/* What the second run costs. Its peak is counted from what was in use before. */
static lm_stats cost_of(const Work &work)
{
    work();
    lm_reset_stats();
    const uint64_t before = lm_get_stats().bytes_in_use;
    work();
    lm_stats cost = lm_get_stats();
    assert_int_equal(cost.bytes_in_use, before);
    cost.peak_bytes -= before;
    return cost;
}

static void check_same_cost(const Work &in_cpp, const Work &in_c, int line)
{
    const lm_stats ours = cost_of(in_cpp), theirs = cost_of(in_c);
    _assert_true(theirs.kernels > 0, "a kernel ran", __FILE__, line);
    _assert_int_equal(ours.kernels, theirs.kernels, __FILE__, line);
    _assert_int_equal(ours.peak_bytes, theirs.peak_bytes, __FILE__, line);
    _assert_int_equal(ours.uploads + ours.downloads, theirs.uploads + theirs.downloads, __FILE__,
                      line);
    _assert_int_equal(ours.system_allocations, theirs.system_allocations, __FILE__, line);
    _assert_int_equal(ours.plans, 0, __FILE__, line);
}
#define SAME_COST(cpp, c) check_same_cost([&] { cpp; }, [&] { c; }, __LINE__)

static void check_throws(const Work &work, lm_status status, const char *text, int line)
{
    std::string said = "nothing was thrown";
    bool is_right = false;
    try {
        work();
    } catch (const Error &error) {
        said = error.what();
        is_right = error.status() == status && said.find(text) != std::string::npos;
    }
    _assert_true(is_right, said.c_str(), __FILE__, line);
}
#define THROWS(status, text, ...) check_throws([&] { __VA_ARGS__; }, status, text, __LINE__)

static void a_line_costs_what_it_does_in_c(void **)
{
    const Index n = 70;
    MatrixXf A = MatrixXf::Random(n, n), B = MatrixXf::Random(n, n), C(n, n);
    VectorXf v = VectorXf::Random(n);
    LM_AUTO lm_mat a = lm_eval(A.expr()), b = lm_eval(B.expr()), c = lm_eval(a),
                   u = lm_eval(v.expr());

    SAME_COST(C = 2 * A - B / 3, lm_assign(c, lm_sub(lm_mul(2, a), lm_div(b, 3))));
    SAME_COST(C = ((A * B).colwise() + v).array().tanh(),
              lm_assign(c, lm_tanh(lm_add(lm_matmul(a, b), u))));
    SAME_COST(C.noalias() += 2 * (A.transpose() * B),
              lm_add_assign(c, lm_mul(2, lm_matmul(lm_transpose(a), b))));
    SAME_COST(C = (A.array() > 0).select(A, 0), lm_assign(c, lm_where(lm_gt(a, 0), a, 0)));
    SAME_COST(C = v.asDiagonal() * A, lm_assign(c, lm_mul(u, a)));
    SAME_COST(C = A.rowwise() - A.colwise().mean(), lm_assign(c, lm_sub(a, lm_colwise_mean(a))));
    SAME_COST(C = A + MatrixXf::Identity(n, n), lm_assign(c, lm_add(a, lm_identity(n))));
    SAME_COST(C.col(1) = A.row(2), lm_assign(lm_col(c, 1), lm_transpose(lm_row(a, 2))));
    SAME_COST((A - B).squaredNorm(), lm_value(lm_sum(lm_square(lm_sub(a, b)))));
    SAME_COST(MatrixXf D = A * B + A, lm_free(lm_eval(lm_add(lm_matmul(a, b), a))));

    const auto AB = A * B;
    SAME_COST(C = AB + AB.cwiseAbs(), const lm_expr ab = lm_matmul(a, b);
              lm_assign(c, lm_add(ab, lm_abs(ab))));
    assert_int_equal(cost_of([&] { std::swap(A, B), C.swap(A); }).kernels, 0);
}

static void a_loop_over_elements_moves_the_matrix_once(void **)
{
    MatrixXd A = ramp(80, 80);
    double sum = 0;
    const lm_stats writing = cost_of([&] {
        for (Index k = 0; k < A.size(); k++)
            A(k) += 1;
        A *= 1;
    });
    const lm_stats reading = cost_of([&] {
        A *= 1;
        sum = 0;
        for (Index k = 0; k < A.size(); k++)
            sum += A.coeff(k);
    });
    const uint64_t once = harness_backend() != BACKEND_CPU;
    assert_true(writing.kernels == 1 && writing.uploads == once && writing.downloads == once);
    assert_true(reading.uploads == 0 && reading.downloads == once);
    assert_true(sum == 6400 * 6401 / 2.0 + 2 * 6400);
}

static void auto_is_safe(void **)
{
    const uint64_t before = lm_get_stats().bytes_in_use;
    {
        const auto kept = (ramp(2, 2) * ramp(2, 2)).eval().transpose() + ramp(2, 2);
        const auto solution = ramp(2, 2).lu().solve(ramp(2, 2).col(1));
        auto column = ramp(3, 3).col(2);
        column *= 2;
        for (int use = 0; use < 2; use++) {
            assert_true((kept == MatrixXd{{8, 13}, {17, 26}}));
            assert_true(solution.isApprox(VectorXd::Unit(2, 1)) && column.sum() == 48);
        }

        MatrixXd A = ramp(2, 2);
        Lazy<MatrixXd> power = A;
        for (int k = 0; k < 40; k++)
            power = power + power;
        A = MatrixXd(MatrixXd::Ones(2, 2));
        assert_true(power(1, 0) == 0x1p40);
        THROWS(LM_ERR_SHAPE, "deep", for (;;) power = -power);
        assert_true(std::abs(MatrixXd(power).sum()) == 0x1p42);
        auto row = A.row(1);
        A.resize(1, 1);
        THROWS(LM_ERR_STALE, "resized", power.eval());
        THROWS(LM_ERR_STALE, "resized", row(1) = 0);
    }
    assert_int_equal(lm_get_stats().bytes_in_use, before);
}

static void aliasing_is_safe(void **)
{
    MatrixXd A = ramp(2, 2), B = ramp(2, 3);
    VectorXd v = ramp(4, 1);
    A.noalias() = A * A.transpose();
    B = B.transpose().bottomRows(2);
    v.tail(3) = v.head(3);
    assert_true((A == MatrixXd{{10, 14}, {14, 20}} && B == MatrixXd{{3, 4}, {5, 6}}));
    assert_true((v == VectorXd{{1, 1, 2, 3}}));

    MatrixXd C = ramp(100, 100);
    C = Map<MatrixXd>(C.data(), 100, 100).transpose() + C;
    Map<MatrixXd>(C.data(), 100, 100) = C.reverse();
    C.reverseInPlace();
    assert_true(C == ramp(100, 100) + ramp(100, 100).transpose());
}

static void a_pointer_holds_across_statements_in_c(void **)
{
    MatrixXd A = MatrixXd::Ones(5, 3);
    const Program earlier([&] { A += A; });
    double *p = A.data();
    const lm_mat kept = A.mat();
    lm_assign(kept, (A * 2).expr());
    assert_true(p[14] == 2);
    p[1] = 12;
    assert_true(lm_value(lm_sum(kept)) == 40);
    earlier();
    assert_true(p[1] == 24 && lm_value(lm_sum(kept)) == 80);
    lm_assign(A.col(2).mat(), lm_expr_of_number(0));
    p[0] = 0;
    assert_true(A.sum() == 56 && A(4, 2) == 0 && A.data() == p);

    MatrixXd B = MatrixXd::Ones(5, 3);
    const double *q = std::as_const(B).data();
    const Program mixed([&] { B *= 3, lm_assign(B.mat(), (B + B).expr()); });
    mixed(), mixed();
    assert_true(q[7] == 36);
}

/* The statement and the program have run often enough to be launched as graphs. */
static void a_pointer_holds_if_c_saw_the_matrix_first(void **)
{
    MatrixXd A = MatrixXd::Zero(70, 3);
    const lm_mat seen_first = A.mat();
    LM_AUTO lm_mat theirs = lm_new(LM_F64, 70, 3);
    const auto step = [&] { lm_add_assign(seen_first, 1), lm_add_assign(theirs, seen_first); };
    lm_record_begin();
    step();
    lm_program *program = lm_record_end();
    for (int round = 0; round < 50; round++)
        step();
    assert_ok(lm_replay(program));
    step();

    double *p = A.data(), *q = Map<MatrixXd>(lm_col(theirs, 2)).data();
    assert_true(p[209] == 52 && q[69] == 26 * 53);
    for (int round = 0; round < 40; round++) {
        p[209] = round, q[69] = 100;
        round % 4 ? step() : assert_ok(lm_replay(program));
        assert_true(p[0] == 53 + round && p[209] == round + 1 && q[69] == 101 + round);
    }
    assert_true(A.data() == p && A(69, 2) == 40 && lm_get(theirs, 69, 2) == 140);
    lm_program_free(program);
}

static void elements_follow_a_replay_that_c_starts(void **)
{
    VectorXd x = ramp(3, 1), y = x, z = x;
    const Program doubling([&] { z *= 2; });
    lm_record_begin();
    y += x;
    doubling();
    lm_program *program = lm_record_end();
    for (int round = 1; round <= 3; round++) {
        x(2) = round;
        assert_ok(lm_replay(program));
        assert_true(y(2) == 3 + round * (round + 1) / 2.0 && z(0) == 1 << round);
    }
    lm_program_free(program);
}

static void mistakes_throw_and_change_nothing(void **)
{
    MatrixXd A = ramp(2, 3);
    VectorXd v = ramp(2, 1);
    double data[6] = {};
    THROWS(LM_ERR_SHAPE, "+: the shapes 2 x 3 and 2 x 1", A = A + v);
    THROWS(LM_ERR_SHAPE, "product: the shapes 2 x 3 and 2 x 1", A = A * v);
    THROWS(LM_ERR_SHAPE, "assignment", A.leftCols(2) = v);
    THROWS(LM_ERR_SHAPE, "rowwise", A.rowwise() += v.transpose());
    THROWS(LM_ERR_SHAPE, "a column vector cannot be 2 x 3", v = A);
    THROWS(LM_ERR_SHAPE, "view cannot become", A.col(0).resize(3));
    THROWS(LM_ERR_SHAPE, "negative", A.resize(-1, 2));
    THROWS(LM_ERR_SHAPE, "cannot become 4 x 2", A.reshaped(4, 2));
    THROWS(LM_ERR_SHAPE, "too few", v << 1);
    THROWS(LM_ERR_SHAPE, "too many", v << 1, 2, 3);
    THROWS(LM_ERR_SHAPE, "differ in length", MatrixXd{{1, 2}, {3}});
    THROWS(LM_ERR_SHAPE, "", VectorXd().minCoeff());
    THROWS(LM_ERR_INDEX, "(2, 0) is outside the 2 x 3", A(2, 0) = 1);
    THROWS(LM_ERR_INDEX, "outside", v(-1));
    THROWS(LM_ERR_INDEX, "outside", MatrixXd()(0));
    THROWS(LM_ERR_INDEX, "does not fit", A.block(1, 1, 2, 2));
    THROWS(LM_ERR_INDEX, "", v(std::vector<int>{0, 2}).sum());
    THROWS(LM_ERR_ZERO_DIVISOR, "", (VectorXi::Ones(2) / 0).sum());
    THROWS(LM_ERR_MEMORY, "", A.resize(1 << 23, 1 << 23));
    THROWS(LM_ERR_ARGUMENT, "interleave", Map<MatrixXd, 0, OuterStride<1>>(data, 2, 3));
    assert_true(A == ramp(2, 3) && v == ramp(2, 1));
}

static void a_failed_factorisation_gives_no_result(void **)
{
    const MatrixXd ones = MatrixXd::Ones(3, 3), lost = ones * NAN;
    const auto llt = (-ones).llt();
    assert_true(llt.info() == NumericalIssue && lost.bdcSvd().info() == NumericalIssue);
    THROWS(LM_ERR_INDEFINITE, "positive definite", llt.solve(ones));
    THROWS(LM_ERR_SINGULAR, "singular", ones.lu().solve(ones));
    THROWS(LM_ERR_SINGULAR, "singular", ones.inverse().eval());
    THROWS(LM_ERR_SINGULAR, "full rank", ones.householderQr().solve(ones));
    THROWS(LM_ERR_SINGULAR, "singular", ones.fullPivLu().inverse());
    THROWS(LM_ERR_NOT_FINITE, "", SelfAdjointEigenSolver<MatrixXd>(lost).eigenvalues());
    THROWS(LM_ERR_NOT_FINITE, "", lost.ldlt().solve(ones));
    THROWS(LM_ERR_ARGUMENT, "ComputeThinU", ones.bdcSvd().matrixU());
    THROWS(LM_ERR_ARGUMENT, "not computed", LLT<MatrixXd>().matrixL());
    THROWS(LM_ERR_SHAPE, "", ramp(2, 3).llt());
    assert_true(ones.completeOrthogonalDecomposition().pseudoInverse().isApprox(ones / 9));
}

static void no_node_is_left_behind(void **)
{
    MatrixXd A = ramp(2, 2), B = A;
    const auto outdated = (A + B).cwiseAbs() * B;
    A.resize(3, 3);
    const auto waste = [&] {
        [[maybe_unused]] const auto unused = call(lm_colwise_softmax, B * B) + B;
        THROWS(LM_ERR_STALE, "resized", B = B + outdated);
        THROWS(LM_ERR_SHAPE, "lm_sqdist", call(lm_sqdist, A + A, B));
    };
    waste();
    const uint64_t before = lm_get_stats().expression_bytes;
    for (int round = 0; round < 1000; round++)
        waste();
    assert_int_equal(lm_get_stats().expression_bytes, before);
}

static void c_and_cpp_share_matrices(void **)
{
    MatrixXd A = ramp(2, 2);
    const lm_mat a = A.mat();
    for (int round = 1; round <= 2; round++) {
        A(0, 0) = round;
        assert_ok(lm_mul_assign(a, 10));
        assert_true(A(0, 0) == 10 * round);
    }
    assert_true(lm_get(A.row(1).mat(), 0, 1) == 400 && lm_value(lm_max((-A).expr())) == -20);

    LM_AUTO lm_mat m = LM_MATRIX(LM_F32, 2, 3, 1, 2, 3, 4, 5, 6);
    {
        Map<MatrixXf> turned(lm_transpose(m));
        turned.row(2) *= 2;
        turned(0, 1) = turned(2, 0);
    }
    assert_true(lm_get(m, 1, 2) == 12 && lm_get(m, 1, 0) == 6);
    THROWS(LM_ERR_TYPE, "f32, not f64", static_cast<void>(Map<MatrixXd>(m)));

    const ArrayXXd x = ramp(3, 2);
    assert_true(call(lm_colwise_softmax, x).isApprox(x.exp().rowwise() / x.exp().colwise().sum()));
    assert_true((call<RowVectorXi>(lm_colwise_argmax, x) == RowVectorXi{{2, 2}}));
    assert_true(call(lm_expr_of_mat, x.row(1)).sum() == 7); /* it takes an lm_mat */
    assert_true(call(lm_sum_cols_by, x, VectorXi::Ones(2), 3)(2, 1) == 9);
}

static void a_program_replays_with_its_temporaries(void **)
{
    VectorXd x = VectorXd::Zero(2);
    Lazy<VectorXd> step = ramp(2, 1);
    const Program once([&] { x += step; });
    const Program twice([&] { once(), once(); });
    step = x;
    for (int round = 0; round < 3; round++) {
        x(0) = round;
        twice();
        assert_true(x(0) == round + 2 && x(1) == 4 * (round + 1));
    }
    THROWS(LM_ERR_RECORDING, "", Program([&] { x /= x.sum(); }));
    assert_true(x.sum() == 16);
    VectorXd other = x;
    x.swap(other);
    THROWS(LM_ERR_STALE, "swapped", once());
}

static void gradients_share_one_statement(void **)
{
    const MatrixXd X{{1, 2}, {3, 4}};
    MatrixXd W{{1, -1}};
    VectorXd b{{1}};
    const auto loss = sum(((W * X).colwise() + b).array().square());
    assert_true(MatrixXd(grad(loss, W)) == (MatrixXd{{-6, -14}}));
    assert_true(MatrixXd(grad(loss, W.col(1)))(0, 0) == -14);
    assignAll(W, W - 0.5 * grad(loss, W), b, b - grad(loss, b));
    assert_true(W == (MatrixXd{{4, 6}}) && b(0) == 5);
    assert_true(MatrixXd(grad(mean(W.cwiseProduct(stopGrad(W))), W)) == (MatrixXd{{2, 3}}));
    THROWS(LM_ERR_SHAPE, "not 1 x 1", MatrixXd(grad(W * X, W)));
    THROWS(LM_ERR_ARGUMENT, "does not read", MatrixXd(grad(sum(X), W)));
    THROWS(LM_ERR_SHAPE, "assignAll", assignAll(W, X));
}

static void threads_share_elements(void **)
{
    const MatrixXd A = ramp(8, 4);
    MatrixXd B = 0 * A;
    const auto twice = 2 * A;
    std::vector<std::thread> threads(4);
    for (size_t t = 0; t < threads.size(); t++)
        threads[t] = std::thread([&, j = Index(t)] {
            for (Index i = 0; i < 8; i++)
                B(i, j) = A(i, j) + twice(i, j);
        });
    for (std::thread &thread : threads)
        thread.join();
    assert_true(B == 3 * A);
}

int main(int, char **argv)
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_line_costs_what_it_does_in_c),
        cmocka_unit_test(a_loop_over_elements_moves_the_matrix_once),
        cmocka_unit_test(auto_is_safe),
        cmocka_unit_test(aliasing_is_safe),
        cmocka_unit_test(a_pointer_holds_across_statements_in_c),
        cmocka_unit_test(a_pointer_holds_if_c_saw_the_matrix_first),
        cmocka_unit_test(elements_follow_a_replay_that_c_starts),
        cmocka_unit_test(mistakes_throw_and_change_nothing),
        cmocka_unit_test(a_failed_factorisation_gives_no_result),
        cmocka_unit_test(no_node_is_left_behind),
        cmocka_unit_test(c_and_cpp_share_matrices),
        cmocka_unit_test(a_program_replays_with_its_temporaries),
        cmocka_unit_test(gradients_share_one_statement),
        cmocka_unit_test(threads_share_elements),
    };
    return HARNESS_RUN(argv, tests);
}

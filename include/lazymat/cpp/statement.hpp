/* Turns terms into expressions of the C API, and issues them. A failure while building gives a bad
 * expression and throws nothing, so that every node reaches the statement that spends it. */
#ifndef LAZYMAT_CPP_STATEMENT_HPP
#define LAZYMAT_CPP_STATEMENT_HPP

#include <lazymat/cpp/term.hpp>

#include <vector>

namespace lm::detail
{

/* What the statements of a program use. */
struct Recording {
    std::vector<std::shared_ptr<const Node>> nodes;
    std::vector<std::pair<std::shared_ptr<Storage>, lm_mat>> used; /* with what it held then */
    std::vector<std::shared_ptr<Storage>> written;
    static inline thread_local Recording *current = nullptr;
};

class Statement
{
  public:
    enum Issuer { BY_CPP, BY_C };

    /* What C records, C will replay. */
    explicit Statement(Issuer issuer = BY_CPP)
        : issuer_(!Recording::current && lm_is_recording() ? BY_C : issuer)
    {
    }

    /* A node that is used twice is built once, so the planner sees that it is shared. */
    lm_expr expr(const Term &x)
    {
        if (x.storage)
            return lm_expr_of_mat(mat(x));
        if (x.is_number)
            return x.type == LM_I64 ? lm_expr_of_integer(x.whole) : lm_expr_of_number(x.real);
        if (!x.node)
            return lm_cast(lm_zeros(x.rows, x.cols), x.type);
        for (size_t b = 0; b < count_; b++)
            if (built(b).node == x.node.get())
                return built(b).expr;
        if (recording_)
            recording_->nodes.push_back(x.node);
        const Built made{x.node.get(), x.node->build(*this)};
        if (count_ >= FEW)
            more_.push_back(made);
        return (built(count_++) = made).expr;
    }

    lm_mat mat(const Term &x)
    {
        if (!x.storage)
            return lm_raise(LM_ERR_ARGUMENT, "an expression or an empty matrix has no lm_mat"),
                   lm_invalid();
        if (issuer_ == BY_C)
            x.storage->show_to_c();
        if (recording_)
            recording_->used.emplace_back(x.storage, x.storage->mat());
        else if (is_on_gpu_)
            x.storage->before_use_on_gpu();
        return mat_of(x);
    }

    /* To be called once the statement is issued, and also if it has failed. */
    void wrote(const Term &target)
    {
        if (!target.storage)
            return;
        if (recording_)
            recording_->written.push_back(target.storage);
        else if (is_on_gpu_)
            target.storage->after_write_on_gpu();
    }

  private:
    struct Built {
        const Node *node;
        lm_expr expr;
    };
    static constexpr size_t FEW = 16;
    Built &built(size_t b) { return b < FEW ? few_[b] : more_[b - FEW]; }

    const Quiet quiet_;
    const Issuer issuer_;
    const bool is_on_gpu_ = lm_get_device() == LM_GPU;
    Recording *const recording_ = Recording::current;
    size_t count_ = 0;
    Built few_[FEW];
    std::vector<Built> more_;
};

inline void assign(const Term &target, const Term &value)
{
    check_same_shape("assignment", target, value);
    if (target.size() == 0)
        return;
    Statement statement;
    const lm_expr x = statement.expr(value);
    const lm_status status = lm_assign(statement.mat(target), x);
    statement.wrote(target);
    check(status);
}

inline void assign_together(const std::vector<Term> &targets, const std::vector<Term> &values)
{
    std::vector<lm_mat> matrices(targets.size());
    std::vector<lm_expr> built(targets.size());
    Statement statement;
    for (size_t t = 0; t < targets.size(); t++) {
        built[t] = statement.expr(values[t]);
        matrices[t] = statement.mat(targets[t]);
    }
    const lm_status status = lm_assign_all(int(targets.size()), matrices.data(), built.data());
    for (const Term &target : targets)
        statement.wrote(target);
    check(status);
}

inline void exchange_elements(const Term &a, const Term &b)
{
    check_same_shape("swap", a, b);
    if (a.size() == 0)
        return;
    Statement statement;
    const lm_mat targets[] = {statement.mat(a), statement.mat(b)};
    const Place p = a.window.at(a.rows - 1, a.cols - 1), q = b.window.at(b.rows - 1, b.cols - 1);
    if (a.storage == b.storage && a.window.start.row == b.window.start.row &&
        a.window.start.col == b.window.start.col && p.row == q.row && p.col == q.col &&
        (a.rows == 1 || a.cols == 1 || a.window.down.row == b.window.down.row))
        return; /* as when a pivot is already in place */
    const lm_expr values[] = {lm_expr_of_mat(targets[1]), lm_expr_of_mat(targets[0])};
    const lm_status status = lm_assign_all(2, targets, values);
    statement.wrote(a);
    statement.wrote(b);
    check(status);
}

inline Term evaluated(const Term &x)
{
    Statement statement;
    return owner_of(lm_eval(statement.expr(x)));
}

inline Term in_memory(const Term &x) { return x.node ? evaluated(x) : x; }

/* Copies x to a tight column-major array of its own type. */
inline void read(const Term &x, void *elements)
{
    Statement statement;
    if (x.storage)
        return check(lm_to_col_major(mat_of(x), elements));
    const lm_mat result = checked(lm_eval(statement.expr(x)));
    const lm_status status = lm_to_col_major(result, elements);
    lm_free(result);
    check(status);
}

template <class Element> Element value_of(const Term &one_by_one)
{
    Element value{};
    read(one_by_one, &value);
    return value;
}

} // namespace lm::detail

#endif

/* What the C API has and Eigen does not: any builder in an expression, gradients, several targets,
 * and replay. */
#ifndef LAZYMAT_CPP_C_API_HPP
#define LAZYMAT_CPP_C_API_HPP

#include <lazymat/cpp/plain.hpp>

#include <cstring>

namespace lm
{
namespace detail
{

template <class P, class T> Kept<P> kept_for(const T &argument)
{
    if constexpr (is_dense<T>)
        return argument.term();
    else if constexpr (std::is_same_v<P, lm_expr>)
        return number(argument);
    else
        return argument;
}

/* Builds x once, to learn its shape and type. */
inline Term measured(Term x, lm_type type)
{
    Statement statement;
    const lm_expr trial = statement.expr(x);
    const lm_type own = lm_type_of(trial);
    const int64_t layers = lm_count(trial);
    x.rows = lm_rows(trial);
    x.cols = lm_cols(trial);
    if (own == LM_UNTYPED && x.rows == 0 && x.cols == 0)
        lm_free(checked(lm_eval(trial))); /* it is bad, and this says why */
    else
        lm_discard(trial);
    if (layers > 1)
        throw Error(LM_ERR_SHAPE, "call: the result is a stack");
    if (own != LM_UNTYPED && own != type)
        throw Error(LM_ERR_TYPE, std::string("call: the result is ") + lm_type_name(own) +
                                     ", not " + lm_type_name(type));
    return own == type ? x : cast(x, type);
}

} // namespace detail

/* The expression builder(first, rest...), as in call(lm_colwise_softmax, W * X). Its elements and
 * its kind are those of `first`, unless a plain type is given. */
template <class Plain = void, class P, class... Ps, class First, class... Rest>
auto call(lm_expr (*builder)(P, Ps...), const First &first, const Rest &...rest)
{
    using namespace detail;
    using Source = typename std::conditional_t<std::is_void_v<Plain>, First, Plain>::DerivedType;
    using Result = std::conditional_t<std::is_void_v<Plain>, Like<Source, Dynamic, Dynamic>, Plain>;
    Term x = measured(apply(0, 0, builder, kept_for<P>(first), kept_for<Ps>(rest)...),
                      Traits<Result>::type);
    check_suits<Result>(x.rows, x.cols);
    return Expr<Result>(std::move(x));
}

/* Records the assignments that a function makes, without running them. Each call of the program
 * replays them. It keeps alive all that they use. */
class Program
{
  public:
    template <class Function, detail::If<!std::is_same_v<Function, Program>> = 0>
    explicit Program(Function statements)
    {
        {
            const detail::Quiet quiet;
            detail::check(lm_record_begin());
        }
        detail::Recording::current = &uses_;
        try {
            statements();
        } catch (...) {
            end_recording();
            throw;
        }
        end_recording();
        detail::check(program_ ? LM_OK : lm_last_status());
    }

    void operator()() const
    {
        const detail::Quiet quiet;
        for (const auto &[storage, recorded] : uses_.used)
            if (const lm_mat now = storage->mat(); std::memcmp(&now, &recorded, sizeof now) != 0)
                throw Error(LM_ERR_STALE,
                            "a matrix of the program was resized, swapped or moved to");
        if (detail::Recording *outer = detail::Recording::current) {
            outer->nodes.insert(outer->nodes.end(), uses_.nodes.begin(), uses_.nodes.end());
            outer->used.insert(outer->used.end(), uses_.used.begin(), uses_.used.end());
            outer->written.insert(outer->written.end(), uses_.written.begin(), uses_.written.end());
            return detail::check(lm_replay(program_.get()));
        }
        if (lm_is_recording()) /* C will replay it */
            for (const auto &use : uses_.used)
                use.first->show_to_c();
        if (lm_get_device() == LM_CPU)
            return detail::check(lm_replay(program_.get()));
        for (const auto &use : uses_.used)
            use.first->before_use_on_gpu();
        const lm_status status = lm_replay(program_.get());
        for (const auto &storage : uses_.written)
            storage->after_write_on_gpu();
        detail::check(status);
    }

  private:
    void end_recording()
    {
        const detail::Quiet quiet;
        detail::Recording::current = nullptr;
        program_.reset(lm_record_end());
    }

    detail::Recording uses_;
    std::unique_ptr<lm_program, void (*)(lm_program *)> program_{nullptr, lm_program_free};
};

} // namespace lm

#endif

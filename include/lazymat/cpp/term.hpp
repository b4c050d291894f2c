/* What every matrix, view and expression holds. An lm_expr can be used once, so a term keeps the
 * calls that build one, and each statement makes them afresh. */
#ifndef LAZYMAT_CPP_TERM_HPP
#define LAZYMAT_CPP_TERM_HPP

#include <lazymat/cpp/storage.hpp>

#include <memory>
#include <type_traits>

namespace lm::detail
{

class Statement;

struct Node {
    virtual ~Node() = default;
    virtual lm_expr build(Statement &statement) const = 0;
    int depth = 1;
};

struct Place {
    Index row, col;
};

/* Element (i, j) is that of the storage at start + i down + j across. */
struct Window {
    Place start{0, 0}, down{1, 0}, across{0, 1};
    Index storage_rows = 0, storage_cols = 0; /* when the window was made */

    Place at(Index i, Index j) const
    {
        return {start.row + i * down.row + j * across.row,
                start.col + i * down.col + j * across.col};
    }
};

/* A node, a window on storage, a number, or else a matrix that has no elements and no storage. */
struct Term {
    Index rows = 0, cols = 0;
    std::shared_ptr<const Node> node;
    std::shared_ptr<Storage> storage;
    Window window;
    lm_type type = LM_UNTYPED; /* of the last two kinds */
    bool is_number = false;
    union {
        double real = 0;
        int64_t whole;
    };

    Index size() const { return rows * cols; }
    bool has_shape_of(const Term &other) const { return rows == other.rows && cols == other.cols; }
    bool is_outdated() const
    {
        return storage->rows() != window.storage_rows || storage->cols() != window.storage_cols;
    }
};

inline constexpr char OUTDATED[] = "a matrix was resized after a view or expression was made of it";

template <class Number> Term number(Number value)
{
    Term term;
    term.rows = term.cols = 1;
    term.is_number = true;
    term.type = std::is_integral_v<Number> ? LM_I64 : LM_F64;
    if constexpr (std::is_integral_v<Number>)
        term.whole = value;
    else
        term.real = value;
    return term;
}

inline Term all_of(std::shared_ptr<Storage> storage)
{
    Term term;
    term.rows = term.window.storage_rows = storage->rows();
    term.cols = term.window.storage_cols = storage->cols();
    term.storage = std::move(storage);
    return term;
}

inline Term owner_of(lm_mat made)
{
    try {
        return all_of(std::make_shared<Storage>(checked(made)));
    } catch (const std::bad_alloc &) {
        lm_free(made);
        throw;
    }
}

inline Term new_matrix(lm_type type, Index rows, Index cols)
{
    const Quiet quiet;
    return owner_of(lm_new(type, rows, cols));
}

/* The C view of a term that has storage. If it is outdated, the invalid matrix says so. */
inline lm_mat mat_of(const Term &x)
{
    if (x.is_outdated())
        return lm_raise(LM_ERR_STALE, "%s", OUTDATED), lm_invalid();
    const lm_mat whole = x.storage->mat();
    const auto [start, down, across, storage_rows, storage_cols] = x.window;
    if (x.rows == storage_rows && x.cols == storage_cols && down.row == 1 && across.col == 1 &&
        !down.col && !across.row)
        return whole;
    if (x.size() == 0) {
        const bool fits = x.rows <= storage_rows && x.cols <= storage_cols;
        return lm_slice(fits ? whole : lm_mat_transpose(whole), 0, 0, x.rows, x.cols, 1, 1);
    }
    const auto slice = [whole, at = start](Index rows, Index cols, Index by_row, Index by_col) {
        return lm_slice(whole, at.row, at.col, rows, cols, by_row ? by_row : 1,
                        by_col ? by_col : 1);
    };
    if (down.row && down.col)
        return lm_diagonal(slice(x.rows, x.rows, down.row, down.col));
    if (across.row && across.col)
        return lm_mat_transpose(lm_diagonal(slice(x.cols, x.cols, across.row, across.col)));
    return down.col || across.row ? lm_mat_transpose(slice(x.cols, x.rows, across.row, down.col))
                                  : slice(x.rows, x.cols, down.row, across.col);
}

[[noreturn, gnu::noinline]] inline void fail_outside(const Term &x, Index i, Index j)
{
    throw Error(LM_ERR_INDEX, "(" + std::to_string(i) + ", " + std::to_string(j) +
                                  ") is outside the " + shape_text(x.rows, x.cols) + " matrix");
}

inline void check_inside(const Term &x, Index i, Index j)
{
    if (size_t(i) >= size_t(x.rows) || size_t(j) >= size_t(x.cols))
        fail_outside(x, i, j);
}

inline void check_current(const Term &x)
{
    if (x.is_outdated())
        throw Error(LM_ERR_STALE, OUTDATED);
}

[[noreturn]] inline void fail_shapes(const char *operation, const Term &a, const Term &b)
{
    throw Error(LM_ERR_SHAPE, std::string(operation) + ": the shapes " +
                                  shape_text(a.rows, a.cols) + " and " +
                                  shape_text(b.rows, b.cols) + " do not fit");
}

/* The C API would broadcast a dimension of 1, which Eigen takes for a mistake. */
inline void check_same_shape(const char *operation, const Term &a, const Term &b)
{
    if (!a.is_number && !b.is_number && !a.has_shape_of(b))
        fail_shapes(operation, a, b);
}

inline void check_size(Index rows, Index cols)
{
    if (rows < 0 || cols < 0)
        throw Error(LM_ERR_SHAPE, "the size " + shape_text(rows, cols) + " is negative");
}

} // namespace lm::detail

#endif

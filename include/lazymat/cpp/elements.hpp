/* The lowest base of all matrices, arrays, views and expressions: shapes and single elements. */
#ifndef LAZYMAT_CPP_ELEMENTS_HPP
#define LAZYMAT_CPP_ELEMENTS_HPP

#include <lazymat/cpp/types.hpp>

#include <iterator>

namespace lm
{

/* It holds an index and no address, so statements may run while it is in use. */
template <class Vector> class VectorIterator
{
    using It = VectorIterator;

  public:
    using iterator_category = std::random_access_iterator_tag;
    using difference_type = Index;
    using reference = decltype(std::declval<Vector &>()[0]);
    using value_type = std::decay_t<reference>;
    using pointer = void;

    VectorIterator() = default;
    VectorIterator(Vector &vector, Index at) : vector_(&vector), at_(at) {}

    reference operator*() const { return (*vector_)[at_]; }
    reference operator[](Index n) const { return (*vector_)[at_ + n]; }
    It &operator+=(Index n) { return at_ += n, *this; }
    It &operator-=(Index n) { return *this += -n; }
    It &operator++() { return *this += 1; }
    It &operator--() { return *this -= 1; }
    It operator++(int) { return ++*this - 1; } // NOLINT(cert-dcl21-cpp)
    It operator--(int) { return --*this + 1; } // NOLINT(cert-dcl21-cpp)
    friend It operator+(It a, Index n) { return a += n; }
    friend It operator+(Index n, It a) { return a += n; }
    friend It operator-(It a, Index n) { return a -= n; }
    friend Index operator-(It a, It b) { return a.at_ - b.at_; }
    friend bool operator==(It a, It b) { return a.at_ == b.at_; }
    friend bool operator!=(It a, It b) { return a.at_ != b.at_; }
    friend bool operator<(It a, It b) { return a.at_ < b.at_; }
    friend bool operator>(It a, It b) { return a.at_ > b.at_; }
    friend bool operator<=(It a, It b) { return a.at_ <= b.at_; }
    friend bool operator>=(It a, It b) { return a.at_ >= b.at_; }

  private:
    Vector *vector_ = nullptr;
    Index at_ = 0;
};

template <class Derived> class EigenBase
{
  protected:
    using Traits = detail::Traits<Derived>;
    using Element = detail::Element<typename Traits::Scalar>;

  public:
    using DerivedType = Derived;
    using Index = lm::Index;
    using Scalar = typename Traits::Scalar;
    using RealScalar = Scalar;
    using value_type = Scalar;
    using PlainObject = detail::Like<Derived>;
    static constexpr int RowsAtCompileTime = Traits::rows, ColsAtCompileTime = Traits::cols;
    static constexpr int SizeAtCompileTime = Traits::rows == 1 && Traits::cols == 1 ? 1 : Dynamic;
    static constexpr bool IsVectorAtCompileTime = Traits::is_vector;
    static constexpr bool IsRowMajor = Traits::is_row_major;

    Derived &derived() { return static_cast<Derived &>(*this); }
    const Derived &derived() const { return static_cast<const Derived &>(*this); }
    const detail::Term &term() const { return term_; }

    Index rows() const { return term_.rows; }
    Index cols() const { return term_.cols; }
    Index size() const { return term_.size(); }

    decltype(auto) coeff(Index i, Index j) const
    {
        detail::check_inside(term_, i, j);
        if constexpr (Traits::is_stored)
            return static_cast<const Element &>(*address(i, j, LM_READ));
        else
            return Scalar(term_.storage ? *address(i, j, LM_READ)
                                        : detail::value_of<Element>(detail::as_stored<Scalar>(
                                              detail::slice(term_, i, j, 1, 1))));
    }

    Element &coeffRef(Index i, Index j)
    {
        need_writable();
        detail::check_inside(term_, i, j);
        return *address(i, j, LM_READ_WRITE);
    }

    decltype(auto) coeff(Index k) const { return coeff(place(k).row, place(k).col); }
    Element &coeffRef(Index k) { return coeffRef(place(k).row, place(k).col); }

    decltype(auto) operator()(Index i, Index j) const { return coeff(i, j); }
    decltype(auto) operator()(Index i, Index j)
    {
        if constexpr (Traits::is_writable)
            return coeffRef(i, j);
        else
            return coeff(i, j);
    }
    decltype(auto) operator()(Index k) const { return coeff(k); }
    decltype(auto) operator()(Index k) { return (*this)(place(k).row, place(k).col); }
    decltype(auto) operator[](Index k) const { return need_vector(), coeff(k); }
    decltype(auto) operator[](Index k) { return need_vector(), (*this)(k); }

    decltype(auto) x() const { return (*this)[0]; }
    decltype(auto) y() const { return (*this)[1]; }
    decltype(auto) z() const { return (*this)[2]; }
    decltype(auto) x() { return (*this)[0]; }
    decltype(auto) y() { return (*this)[1]; }
    decltype(auto) z() { return (*this)[2]; }

    Scalar value() const
    {
        if (size() != 1)
            throw Error(LM_ERR_SHAPE, "value: the matrix is " + detail::shape_text(rows(), cols()) +
                                          ", not 1 x 1");
        return Scalar(coeff(0, 0));
    }

    auto begin() { return VectorIterator<Derived>(derived(), 0); }
    auto end() { return begin() + size(); }
    auto begin() const { return VectorIterator<const Derived>(derived(), 0); }
    auto end() const { return begin() + size(); }
    auto cbegin() const { return begin(); }
    auto cend() const { return end(); }

    const Scalar *data() const { return lend(LM_READ); }
    auto data()
    {
        using Pointer = std::conditional_t<Traits::is_writable, Scalar *, const Scalar *>;
        return Pointer(lend(Traits::is_writable ? LM_READ_WRITE : LM_READ));
    }
    Index innerStride() const { return stride(!IsRowMajor && Traits::rows != 1); }
    Index outerStride() const { return stride(IsRowMajor || Traits::rows == 1); }

    /* The lm_mat, which this object goes on owning; and an expression for one statement in C. */
    lm_mat mat() const
    {
        static_assert(Traits::is_stored, "an expression has no lm_mat: use expr() or eval()");
        return detail::checked(detail::Statement(detail::Statement::BY_C).mat(term_));
    }
    [[nodiscard]] lm_expr expr() const
    {
        return detail::Statement(detail::Statement::BY_C).expr(term_);
    }

  protected:
    explicit EigenBase(detail::Term &&term) : term_(std::move(term)) {}
    EigenBase(const EigenBase &) = default;
    EigenBase &operator=(const EigenBase &) = delete;
    ~EigenBase() = default;

    static constexpr void need_vector() { static_assert(Traits::is_vector, "this needs a vector"); }
    static constexpr void need_writable()
    {
        static_assert(Traits::is_writable, "an expression or a const view cannot be written to");
    }

    detail::Term term_;

  private:
    detail::Place place(Index k) const
    {
        if (Traits::rows == 1)
            return {0, k};
        if (Traits::cols == 1 || size() == 0)
            return {k, 0};
        return IsRowMajor ? detail::Place{k / cols(), k % cols()}
                          : detail::Place{k % rows(), k / rows()};
    }

    Element *address(Index i, Index j, lm_access access) const
    {
        auto *const first = static_cast<Element *>(term_.storage->host(access));
        if constexpr (Traits::owns)
            return first + (IsRowMajor ? i * cols() + j : i + j * rows());
        detail::check_current(term_);
        const detail::Place at = term_.window.at(i, j);
        return first + term_.storage->offset(at.row, at.col);
    }

    Scalar *lend(lm_access access) const
    {
        static_assert(Traits::is_stored, "an expression has no data(): use eval()");
        static_assert(std::is_same_v<Scalar, Element>, "a matrix of bool has no data()");
        if (size() == 0)
            return nullptr;
        term_.storage->lend();
        return address(0, 0, access);
    }

    Index stride(bool is_down) const
    {
        static_assert(Traits::is_stored, "an expression has no strides: use eval()");
        if (!term_.storage)
            return is_down ? 1 : rows();
        if (term_.storage->is_borrowed())
            term_.storage->host(LM_READ);
        const detail::Place step = is_down ? term_.window.down : term_.window.across;
        return term_.storage->offset(step.row, step.col);
    }
};

} // namespace lm

#endif

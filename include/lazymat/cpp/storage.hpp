/* The lm_mat behind a matrix, and the address of its elements on the host.
 *
 * That address stays the same for as long as the lm_mat lives, so it is asked for once. It is asked
 * for again, which moves the data, only after a statement on the GPU has used the matrix. */
#ifndef LAZYMAT_CPP_STORAGE_HPP
#define LAZYMAT_CPP_STORAGE_HPP

#include <lazymat/cpp/error.hpp>

#include <atomic>
#include <mutex>
#include <utility>

namespace lm::detail
{

class Storage
{
  public:
    struct Borrowed {
    };

    /* Takes over a matrix that lazymat has made. */
    explicit Storage(lm_mat made) : state_{made, lm_mat_rows(made), lm_mat_cols(made)}
    {
        state_.may_be_on_gpu = lm_get_device() == LM_GPU;
    }

    /* Takes over what lm_wrap has made of `data`. */
    Storage(lm_mat made, void *data, Index col_stride) : Storage(made)
    {
        state_.col_stride = col_stride;
        state_.is_wrapped = true;
        readable_ = writable_ = data;
    }

    /* Stands for a matrix or a view that C code owns. */
    Storage(lm_mat theirs, Borrowed) : Storage(theirs)
    {
        state_.is_borrowed = state_.is_known_to_c = true;
    }

    Storage(const Storage &) = delete;

    ~Storage()
    {
        const Quiet quiet;
        if (has_twin_)
            lm_free(state_.twin);
        if (!state_.is_borrowed)
            lm_free(state_.mat);
    }

    void swap(Storage &other) noexcept
    {
        std::swap(state_, other.state_);
        has_twin_ = other.has_twin_.exchange(has_twin_);
        lent_ = other.lent_.exchange(lent_);
        readable_ = other.readable_.exchange(readable_);
        writable_ = other.writable_.exchange(writable_);
    }

    lm_mat mat() const { return state_.mat; }
    lm_mat operand() const { return has_twin_ ? state_.twin : state_.mat; }
    Index rows() const { return state_.rows; }
    Index cols() const { return state_.cols; }

    void *host(lm_access access)
    {
        void *known = (access == LM_READ ? readable_ : writable_).load(std::memory_order_acquire);
        return known ? known : lock_and_open(access);
    }

    /* In elements. Those of a borrowed matrix are known once host() has been called. */
    Index offset(Index row, Index col) const
    {
        return row * state_.row_stride + col * state_.col_stride;
    }
    bool is_wrapped() const { return state_.is_wrapped; }
    bool is_lent() const { return lent_; }
    bool is_borrowed() const { return state_.is_borrowed; }

    /* The caller keeps the address, so from now on the host's copy must always be the truth. */
    void *lend(lm_access access)
    {
        const std::lock_guard<std::mutex> lock(mutex());
        state_.lent_at = state_.is_wrapped ? writable_.load() : open(access);
        lent_ |= access;
        return state_.lent_at;
    }

    /* Nothing tells us of a statement in C, so if an address is lent, all statements from now on
     * use a twin that wraps the host's copy. It is too late for that once C holds the matrix
     * itself, since the library would take the two for different matrices. */
    void keep_on_host_if_lent()
    {
        if (!lent_ || has_twin_)
            return;
        const std::lock_guard<std::mutex> lock(mutex());
        if (has_twin_ || state_.is_wrapped || state_.is_known_to_c)
            return;
        const Quiet quiet;
        state_.twin = checked(lm_wrap(lm_mat_type_of(state_.mat), state_.rows, state_.cols,
                                      state_.lent_at, state_.col_stride, LM_CPU));
        lent_ |= LM_READ_WRITE;
        has_twin_ = true;
    }

    /* C code may move the data at any time, so from now on each use of the host's copy asks. */
    void show_to_c()
    {
        const std::lock_guard<std::mutex> lock(mutex());
        if (state_.is_wrapped || has_twin_)
            return;
        state_.is_known_to_c = true;
        readable_ = writable_ = nullptr;
    }

    void before_use_on_gpu()
    {
        const std::lock_guard<std::mutex> lock(mutex());
        if (state_.is_wrapped)
            return;
        if (lent_ & LM_WRITE)
            open(LM_READ_WRITE);
        state_.may_be_on_gpu = true;
        writable_ = nullptr;
    }

    void after_write_on_gpu()
    {
        const std::lock_guard<std::mutex> lock(mutex());
        if (state_.is_wrapped)
            return;
        readable_ = nullptr;
        if (lent_)
            open(LM_READ);
    }

  private:
    static std::mutex &mutex()
    {
        static std::mutex of_all;
        return of_all;
    }

    [[gnu::noinline]] void *lock_and_open(lm_access access)
    {
        const std::lock_guard<std::mutex> lock(mutex());
        return open(access);
    }

    /* Mapping to write is only needed to outdate a copy on the GPU. It would get in the way of
     * other threads that read the matrix. */
    void *open(lm_access access)
    {
        const Quiet quiet;
        const bool outdates = access != LM_READ && (state_.may_be_on_gpu || state_.is_known_to_c);
        lm_mapping mapping;
        check(lm_map(state_.mat, LM_CPU, outdates ? LM_READ_WRITE : LM_READ, &mapping));
        check(lm_unmap(state_.mat));
        if (state_.is_borrowed &&
            (mapping.row_stride != state_.row_stride || mapping.col_stride != state_.col_stride)) {
            state_.row_stride = mapping.row_stride;
            state_.col_stride = mapping.col_stride;
        }
        if (outdates)
            state_.may_be_on_gpu = false;
        if (!state_.is_known_to_c) {
            readable_ = mapping.data;
            writable_ = state_.may_be_on_gpu ? nullptr : mapping.data;
        }
        return mapping.data;
    }

    struct {
        lm_mat mat;
        Index rows, cols, row_stride = 1, col_stride = rows;
        bool may_be_on_gpu = false, is_wrapped = false, is_borrowed = false, is_known_to_c = false;
        void *lent_at = nullptr;
        lm_mat twin{};
    } state_;
    std::atomic<bool> has_twin_{false};
    std::atomic<void *> readable_{nullptr}, writable_{nullptr};
    std::atomic<int> lent_{0}; /* the lm_access of the addresses that callers hold */
};

} // namespace lm::detail

#endif

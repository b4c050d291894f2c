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
        if (!state_.is_borrowed)
            lm_free(state_.mat);
    }

    void swap(Storage &other) noexcept
    {
        std::swap(state_, other.state_);
        readable_ = other.readable_.exchange(readable_);
        writable_ = other.writable_.exchange(writable_);
    }

    lm_mat mat() const { return state_.mat; }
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
    bool is_borrowed() const { return state_.is_borrowed; }

    /* The caller keeps the address, so from now on the host's copy must always be the truth. */
    void lend()
    {
        const std::lock_guard<std::mutex> lock(mutex());
        if (state_.is_wrapped)
            return;
        const Quiet quiet;
        check(lm_keep_on_host(state_.mat));
        if (state_.is_borrowed) /* C code may free it, so each use must still ask */
            return;
        readable_ = writable_ = open(LM_READ);
        state_.is_wrapped = true;
    }

    /* C code may move the data at any time, so from now on each use of the host's copy asks. */
    void show_to_c()
    {
        const std::lock_guard<std::mutex> lock(mutex());
        if (state_.is_wrapped)
            return;
        state_.is_known_to_c = true;
        readable_ = writable_ = nullptr;
    }

    void before_use_on_gpu()
    {
        const std::lock_guard<std::mutex> lock(mutex());
        if (state_.is_wrapped)
            return;
        state_.may_be_on_gpu = true;
        writable_ = nullptr;
    }

    void after_write_on_gpu()
    {
        const std::lock_guard<std::mutex> lock(mutex());
        if (!state_.is_wrapped)
            readable_ = nullptr;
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
    } state_;
    std::atomic<void *> readable_{nullptr}, writable_{nullptr};
};

} // namespace lm::detail

#endif

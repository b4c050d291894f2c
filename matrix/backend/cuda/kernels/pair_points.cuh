/* The sums over k for points of COORDINATES coordinates, or above four maybe one fewer, found as
 * they are wanted. A thread keeps its rows' points in registers, and the tile's columns have theirs
 * in shared memory. */

struct alignas(COORDINATES * sizeof(Term) > 8 ? 16 : COORDINATES * sizeof(Term)) Point {
    Term at[COORDINATES];
};

typedef Point Shared[LMI_BLOCK];

struct Pairs {
    Shared &shared;
    Point own[N];

    static LMI_INLINE int lanes() { return THREADS_I; }
    static LMI_INLINE int tile_cols(const lmi_pairs &p) { return p.tile_cols; }

    static LMI_INLINE Point point_at(const Points &from, int n)
    {
        const Term *next = from.data + min(n, from.count - 1) * from.step;
        Point point;
        EACH_OF (k, COORDINATES) {
            point.at[k] = k < max(COORDINATES - 1, 4) || k < from.extent ? *next : 0;
            next += from.dk;
        }
        return point;
    }

    LMI_INLINE void begin(const Points &down, const int (&rows)[N])
    {
        EACH (k)
            own[k] = point_at(down, rows[k]);
    }

    LMI_INLINE bool find(const lmi_pairs &, const Points &, const Points &across, int64_t)
    {
        const Point other = point_at(across, threadIdx.x);
        __syncthreads();
        shared[threadIdx.x] = other;
        __syncthreads();
        return true;
    }

    LMI_INLINE Pack<In0> at(const int (&)[N], unsigned j, bool) const
    {
        const Point other = shared[j];
        Pack<In0> pack;
        EACH (k) {
            Term sum = 0;
            EACH_OF (d, COORDINATES)
                sum = with_term(sum, own[k].at[d], other.at[d]);
            pack.at[k] = sum;
        }
        return pack;
    }
};

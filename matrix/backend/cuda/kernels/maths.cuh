/* What formulas use. It comes first, so that it is in no epilogue's namespace. */
#include "matrix/backend/shared/patches.h"
#include "matrix/backend/shared/philox.h"
#include "matrix/backend/shared/pixels.h"
#include "matrix/backend/shared/scalar_ops.h"

/* CUDA's may round up from the largest number to infinity. */
template <class T> LMI_INLINE T bounded_hypot(T a, T b)
{
    return fmin(hypot(a, b), fabs(a) + fabs(b));
}
#define hypot bounded_hypot

/* The table of types, for templates. */
template <class T> struct Type;
#define DEFINE_TYPE(NAME, name, type, computed, is_integer, digits)                     \
    template <> struct Type<type> {                                                     \
        static const bool IS_INTEGER = is_integer;                                      \
        static const int DIGITS = digits;                                               \
        static LMI_INLINE type of_real(double x) { return lmi_##name##_of_real(x); }    \
        static LMI_INLINE type of_whole(int64_t x) { return lmi_##name##_of_whole(x); } \
    };                                                                                  \
    LMI_INLINE double to_real(type x) { return lmi_##name##_to_real(x); }
LMI_TYPES(DEFINE_TYPE)

template <class From, class T> LMI_INLINE void convert(From x, T &to)
{
    to = Type<T>::of_real(to_real(x));
}

/* The GPU has instructions that round as those functions do. */
#if __CUDA_ARCH__ >= 800
LMI_INLINE void convert(float x, lmi_bf16 &to)
{
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(to.bits) : "f"(x));
}
LMI_INLINE void convert(float x, lmi_f16 &to)
{
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(x));
}
LMI_INLINE void convert(lmi_f16 x, float &to)
{
    asm("cvt.f32.f16 %0, %1;" : "=f"(to) : "h"(x.bits));
}
#endif

template <class T> struct Unsigned {
    typedef uint64_t type;
};
template <> struct Unsigned<lmi_i32> {
    typedef uint32_t type;
};

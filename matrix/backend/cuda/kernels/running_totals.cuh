/* The running total of a scan whose lmi_scan is KIND. */
#include "matrix/backend/cuda/kernels/passes.cuh"
#include "matrix/backend/cuda/kernels/passes.h"

/* `+` continues a total with what comes after it. */
template <int kind, bool is_integer> struct TotalOf;

template <> struct TotalOf<LMI_CUMSUM, false> {
    double value;
    static LMI_INLINE TotalOf nothing() { return {-0.0}; }
    static LMI_INLINE TotalOf of(Out x) { return {(double)x}; }
    LMI_INLINE TotalOf operator+(TotalOf b) const { return {value + b.value}; }
    LMI_INLINE Out result() const { return (Out)value; }
};

template <> struct TotalOf<LMI_CUMPROD, false> {
    lmi_running_product value;
    static LMI_INLINE TotalOf nothing() { return {{1, 0}}; }
    static LMI_INLINE TotalOf of(Out x) { return {lmi_running_product_of(x, 0)}; }
    LMI_INLINE TotalOf operator+(TotalOf b) const
    {
        return {lmi_running_product_times(value, b.value)};
    }
    LMI_INLINE Out result() const { return (Out)lmi_running_product_value(value); }
};

template <> struct TotalOf<LMI_CUMMAX, false> {
    Out value;
    static LMI_INLINE TotalOf nothing() { return {Type<Out>::of_real(-LMI_INFINITY)}; }
    static LMI_INLINE TotalOf of(Out x) { return {x}; }
    LMI_INLINE TotalOf operator+(TotalOf b) const
    {
        return b.value > value || b.value != b.value ? b : *this;
    }
    LMI_INLINE Out result() const { return value; }
};

template <int kind> struct TotalOf<kind, true> {
    typedef Unsigned<Out>::type U;
    U value;
    static LMI_INLINE TotalOf nothing()
    {
        return {kind == LMI_CUMMAX ? (U)1 << Type<Out>::DIGITS : kind == LMI_CUMPROD};
    }
    static LMI_INLINE TotalOf of(Out x) { return {(U)x}; }
    LMI_INLINE TotalOf operator+(TotalOf b) const
    {
        return {kind == LMI_CUMSUM    ? value + b.value
                : kind == LMI_CUMPROD ? value * b.value
                                      : (U)max((Out)value, (Out)b.value)};
    }
    LMI_INLINE Out result() const { return (Out)value; }
};

typedef TotalOf<KIND, Type<Out>::IS_INTEGER> Total;

/* The image operations of a formula. `operands` are those of the builder, in its order. */
#include "matrix/shared/pixels.h"

#define IMAGE_OPERATION(name, pixel)                                                   \
    template <class T>                                                                 \
    LMI_INLINE Pack<T> name(const lmi_input &first_operand, const lmi_input &order,    \
                            const lmi_number &first_number, const Site &site)          \
    {                                                                                  \
        const lmi_patching *p = reinterpret_cast<const lmi_patching *>(&first_number); \
        const lmi_input *operands = &first_operand;                                    \
        Pack<T> result;                                                                \
        EACH (k) {                                                                     \
            const int64_t place = lmi_position(&order, site.i[k], site.j);             \
            result.at[k] = pixel;                                                      \
        }                                                                              \
        return result;                                                                 \
    }

IMAGE_OPERATION(max_pool, lmi_pooled<T>(p, true, operands, place))
IMAGE_OPERATION(mean_pool, lmi_pooled<T>(p, false, operands, place))
IMAGE_OPERATION(max_pool_grad, lmi_unpooled<T>(p, true, operands, operands + 1, place))
IMAGE_OPERATION(mean_pool_grad, lmi_unpooled<T>(p, false, operands, operands, place))
IMAGE_OPERATION(per_channel, lmi_channel_value<T>(p, operands, place))
IMAGE_OPERATION(resample, lmi_resampled<T>(p, operands, place))

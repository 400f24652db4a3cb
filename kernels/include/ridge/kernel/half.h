/* Conversions to and from 16-bit floats, in plain C. They round to nearest even, as the hardware does. */
#ifndef RIDGE_KERNEL_HALF_H
#define RIDGE_KERNEL_HALF_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define RIDGE_F16_MAX 65504.0F
#define RIDGE_BF16_MAX 0x1.fep127F

static inline uint32_t ridge_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float ridge_bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint16_t ridge_load_u16(const void *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline void ridge_store_u16(void *at, uint16_t value)
{
    memcpy(at, &value, sizeof value);
}

static inline float ridge_load_float(const void *at)
{
    float value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline float ridge_from_f16(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = half & 0x7fff;
    if (rest >= 0x7c00)
        return ridge_bits_float(sign | 0x7f800000 | rest << 13);
    if (rest < 0x400)
        return ridge_bits_float(sign | ridge_float_bits((float)rest * 0x1p-24F));
    return ridge_bits_float(sign | ((rest << 13) + ((127 - 15) << 23)));
}

static inline uint16_t ridge_to_f16(float value)
{
    uint32_t bits = ridge_float_bits(value), sign = (bits >> 16) & 0x8000;
    float size = fabsf(value);
    if (isnan(value))
        return (uint16_t)(sign | 0x7e00 | ((bits >> 13) & 0x3ff));
    if (size >= 65520.0F)
        return (uint16_t)(sign | 0x7c00);
    /* Beside 0.5, a float's last bit is worth 2^-24, the step of subnormal halves: the addition rounds. */
    if (size < 0x1p-14F)
        return (uint16_t)(sign | (ridge_float_bits(size + 0.5F) - ridge_float_bits(0.5F)));
    uint32_t rebased = ridge_float_bits(size) - ((127 - 15) << 23);
    return (uint16_t)(sign | (rebased + 0xfff + ((rebased >> 13) & 1)) >> 13);
}

static inline float ridge_from_bf16(uint16_t half)
{
    return ridge_bits_float((uint32_t)half << 16);
}

static inline uint16_t ridge_to_bf16(float value)
{
    uint32_t bits = ridge_float_bits(value);
    if (isnan(value))
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

#endif

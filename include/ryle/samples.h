/* How samples are coded, and where they lie in memory. */
#ifndef RYLE_SAMPLES_H
#define RYLE_SAMPLES_H

#include <ryle/status.h>

/* A complex type is a pair of real values. Its name has a "c" in front: RYLE_CI8 is "ci8". */
typedef enum {
  RYLE_TYPE_DEFAULT = 0,
  RYLE_I1 = 1,
  RYLE_I2 = 2,
  RYLE_I4 = 3,
  RYLE_I8 = 4,
  RYLE_U8 = 5, /* the code less 127.5 */
  RYLE_I10 = 6,
  RYLE_I12 = 7,
  RYLE_I16 = 8,
  RYLE_E2M1 = 9,
  RYLE_E4M3 = 10,
  RYLE_E5M2 = 11,
  RYLE_BF16 = 12,
  RYLE_F16 = 13,
  RYLE_F32 = 14,
  RYLE_I32 = 15, /* this and the next two hold sums; they are not sample types */
  RYLE_I64 = 16,
  RYLE_F64 = 17,
  RYLE_COMPLEX = 0x100, /* the bit that complex types have set */
  RYLE_CI1 = RYLE_COMPLEX | RYLE_I1,
  RYLE_CI2 = RYLE_COMPLEX | RYLE_I2,
  RYLE_CI4 = RYLE_COMPLEX | RYLE_I4,
  RYLE_CI8 = RYLE_COMPLEX | RYLE_I8,
  RYLE_CU8 = RYLE_COMPLEX | RYLE_U8,
  RYLE_CI10 = RYLE_COMPLEX | RYLE_I10,
  RYLE_CI12 = RYLE_COMPLEX | RYLE_I12,
  RYLE_CI16 = RYLE_COMPLEX | RYLE_I16,
  RYLE_CE2M1 = RYLE_COMPLEX | RYLE_E2M1,
  RYLE_CE4M3 = RYLE_COMPLEX | RYLE_E4M3,
  RYLE_CE5M2 = RYLE_COMPLEX | RYLE_E5M2,
  RYLE_CBF16 = RYLE_COMPLEX | RYLE_BF16,
  RYLE_CF16 = RYLE_COMPLEX | RYLE_F16,
  RYLE_CF32 = RYLE_COMPLEX | RYLE_F32,
  RYLE_CI32 = RYLE_COMPLEX | RYLE_I32,
  RYLE_CI64 = RYLE_COMPLEX | RYLE_I64,
  RYLE_CF64 = RYLE_COMPLEX | RYLE_F64,
} ryle_type;

/* What the b-bit code of an integer type stands for. With H = 3.316505, codes 0, 1, ... are:
 *
 *   encoding          1 bit     2 bits         more bits
 *   twos-complement   +1 -1     0 +1 -2 -1     the signed code; their default
 *   offset            -1 +1     -H -1 +1 +H    code - 2^(b-1); the default for 1 and 2 bits
 *   half-offset       -.5 +.5   -1.5 ... +1.5  code - (2^b - 1) / 2
 *   sign-magnitude    +1 -1     +1 +H -1 -H    the top bit negates the rest
 *   mark5b            +1 -1     -H +1 -1 +H    refused
 *
 * Floating-point types and u8 take only the default. */
typedef enum {
  RYLE_ENCODING_DEFAULT = 0,
  RYLE_TWOS_COMPLEMENT = 1,
  RYLE_OFFSET = 2,
  RYLE_HALF_OFFSET = 3,
  RYLE_SIGN_MAGNITUDE = 4,
  RYLE_MARK5B = 5,
} ryle_encoding;

/* Bits of `order`. Without any, values fill bytes from the low bit, and the real part is first. */
enum {
  RYLE_MSB_FIRST = 1,  /* 1 to 4, 10 and 12 bits: values fill bytes from the high bit */
  RYLE_BIG_ENDIAN = 2, /* 16 and 32 bits; for 10 and 12 bits it means RYLE_MSB_FIRST */
  RYLE_IMAG_FIRST = 4,
};

typedef struct {
  ryle_type type;
  ryle_encoding encoding;
  uint32_t order;
} ryle_format;

typedef enum { RYLE_UPPER_SIDEBAND = 0, RYLE_LOWER_SIDEBAND = 1 } ryle_sideband;

/* What is written of two polarisations X and Y. Stokes I also takes one. */
typedef enum {
  RYLE_VOLTAGES = 0,
  RYLE_STOKES_I = 1,    /* |X|^2 + |Y|^2 */
  RYLE_STOKES_IQUV = 2, /* I, |X|^2 - |Y|^2, 2 Re(conj(X) Y), 2 Im(conj(X) Y) */
  RYLE_COHERENCY = 3,   /* |X|^2, |Y|^2, Re(conj(X) Y), Im(conj(X) Y) */
} ryle_detection;

typedef enum {
  RYLE_RECEIVER = 0,
  RYLE_POL = 1,
  RYLE_CHANNEL = 2,
  RYLE_TIME = 3,
  RYLE_PART = 4, /* real and imaginary */
} ryle_axis;

typedef struct {
  ryle_axis axis;
  int64_t length; /* 0: what the axis still needs; allowed in its slowest dimension only */
  int64_t stride; /* in real values, so 2 between adjacent complex samples; 0: no gaps */
} ryle_dimension;

enum { RYLE_MAX_RANK = 12 };

/* Dimensions, slowest first. An axis may appear up to four times, which cuts it into blocks. An
 * axis of length 1 may be left out, and so may the part, which is then the fastest. Rank 0 is the
 * blocked layout [channel][time / B][receiver][pol][B], where B = 128 / the bits of a real value,
 * rounded down; its time axis is padded to a multiple of B, and the padding may hold anything. */
typedef struct {
  int32_t rank;
  ryle_dimension dimensions[RYLE_MAX_RANK];
} ryle_layout;

typedef struct {
  int64_t receivers, polarizations, channels, times;
} ryle_shape;

/* The names that C, Python and the command share. They return NULL for an unknown value. */
RYLE_API const char *ryle_type_name(ryle_type type);
RYLE_API const char *ryle_encoding_name(ryle_encoding encoding);
RYLE_API const char *ryle_axis_name(ryle_axis axis);
RYLE_API ryle_status ryle_type_parse(const char *name, ryle_type *type);
RYLE_API ryle_status ryle_encoding_parse(const char *name, ryle_encoding *encoding);

/* The bits of one real value, or 0 for an unknown type. */
RYLE_API int ryle_type_bits(ryle_type type);

/* Checks a sample format, and replaces RYLE_ENCODING_DEFAULT by what it stands for. */
RYLE_API ryle_status ryle_format_resolve(ryle_format *format);

/* Whether every value of a valid format is a whole number, so that its sums are exact. */
RYLE_API bool ryle_format_is_integer(ryle_format format);

/* Converts `count` consecutive real values in host memory, starting at value `first`, in the order
 * in which they are stored: RYLE_IMAG_FIRST has no effect. Encoding picks the nearest code, and
 * saturates at the largest finite one. */
RYLE_API ryle_status ryle_decode(ryle_format format, const void *codes, int64_t first,
                                 int64_t count, float *values);
RYLE_API ryle_status ryle_encode(ryle_format format, const float *values, int64_t first,
                                 int64_t count, void *codes);

/* Reads a list such as "time,channel=96,receiver,pol=2", or the name of a preset: "blocked",
 * "time-major" (time,channel,receiver,pol) or "receiver-major" (receiver,channel,time,pol). */
RYLE_API ryle_status ryle_layout_parse(const char *text, ryle_layout *layout);

/* Checks a layout against a shape, and fills in every length and stride, the part's included.
 * `bytes`, unless NULL, gets the size of a buffer that holds the samples. */
RYLE_API ryle_status ryle_layout_resolve(ryle_layout *layout, ryle_type type, ryle_shape shape,
                                         int64_t *bytes);

/* How many real values `index` lies along one axis of a resolved layout. A value's position is
 * the sum over the five axes. */
RYLE_API int64_t ryle_layout_offset(const ryle_layout *layout, ryle_axis axis, int64_t index);

#endif

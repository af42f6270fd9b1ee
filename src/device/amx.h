/* Intel's AMX: eight tile registers, here always of 16 rows of 64 bytes.
 *
 * The instructions are assembly, since GCC's intrinsics do not tell it which memory they read. The
 * vector code round them is AVX512. */
#ifndef RYLE_DEVICE_AMX_H
#define RYLE_DEVICE_AMX_H

#include "device/cpu.h"

/* Older compilers come with assemblers that lack the instructions. */
#if defined(__x86_64__) && (__GNUC__ >= 11 || __clang_major__ >= 12)
#define RYLE_HAVE_AMX

enum { TILE_SIDE = 16, TILE_ROW_BYTES = 64 };

const char *lacks_amx(const ryle_device *device);

/* Asks Linux to let this process use the tiles, and returns NULL or what that needs. From then on,
 * Linux refuses small signal stacks, so ask only for a problem that will use them. */
const char *request_amx(void);

/* The shapes are a thread's state, which other libraries change too, so each kernel sets them. */
static inline void configure_tiles(void) {
  static const struct {
    uint8_t palette, start_row, reserved[14];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  } shapes __attribute__((aligned(64))) = {.palette = 1,
                                           .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                                           .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
  __asm__ volatile("ldtilecfg %0" : : "m"(shapes));
}

/* Tiles in use add 8 kB to each switch of threads, and keep an idle core from deep sleep. */
static inline void release_tiles(void) { __asm__ volatile("tilerelease"); }

/* A tile is a literal number, and a stride is the bytes from one row to the next. */
#define TILE_ROWS_AT(address, stride) : : "r"(address), "r"((int64_t)(stride)) : "memory"
#define LOAD_TILE(tile, from, stride)                                                              \
  __asm__ volatile("tileloadd (%0,%1,1), %%tmm" #tile TILE_ROWS_AT(from, stride))
#define STORE_TILE(tile, to, stride)                                                               \
  __asm__ volatile("tilestored %%tmm" #tile ", (%0,%1,1)" TILE_ROWS_AT(to, stride))
#define ZERO_TILE(tile) __asm__ volatile("tilezero %tmm" #tile)

/* Loads what is used once, so that it does not push the other operand out of the L1 cache. */
#define STREAM_TILE(tile, from, stride)                                                            \
  __asm__ volatile("tileloaddt1 (%0,%1,1), %%tmm" #tile TILE_ROWS_AT(from, stride))

/* Word j of row i of `sums` gains, for each k, the dot product of word k of row i of `a` and word j
 * of row k of `b`. A word is four signed bytes, or two bf16 values whose sums are floats. */
#define MULTIPLY_TILES(bf16, sums, a, b)                                                           \
  do {                                                                                             \
    if (bf16)                                                                                      \
      __asm__ volatile("tdpbf16ps %tmm" #b ", %tmm" #a ", %tmm" #sums);                            \
    else                                                                                           \
      __asm__ volatile("tdpbssd %tmm" #b ", %tmm" #a ", %tmm" #sums);                              \
  } while (0)
#endif

#endif

#include "searcher/cpu/loops.h"

typedef int8_t half_of_bytes __attribute__((vector_size(8), aligned(1), may_alias));
typedef int16_t half_of_shorts __attribute__((vector_size(8), aligned(2), may_alias));

#define VARIANT searcher_portable
#define NAME "portable"
#define LACKS NULL
#define TARGET
#define VECTOR_BYTES 16
#define WIDEN_BYTES(from) __builtin_convertvector(*(const half_of_bytes *)(from), shorts)
#define WIDEN_SHORTS(from) __builtin_convertvector(*(const half_of_shorts *)(from), words)
#include "searcher/cpu/loops.inc"

/* A stand-in for NVIDIA's driver, so that host code can be tested as on GPUs that are not there.
 *
 * It loads real cubins and moves real bytes, but runs no kernel. What a real card would refuse, it
 * refuses too, with a line on stderr that starts with "stand-in:". $STAND_IN_GPUS names the cards,
 * as in "p100,t4"; driver.c lists them. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

/* Values of CUresult. */
enum {
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_IMAGE = 200,
  INVALID_CONTEXT = 201,
  NO_BINARY_FOR_GPU = 209,
  NOT_FOUND = 500,
  ILLEGAL_ADDRESS = 700,
  OUT_OF_RESOURCES = 701,
  ALREADY_REGISTERED = 712,
  NOT_SUPPORTED = 801,
};

typedef struct {
  const char *key, *name;
  int architecture, multiprocessors;
  int shared_kib, memory_mib; /* the first for one thread block */
  bool maps_elsewhere;        /* registered host memory has another address on the device */
} card;

/* A card and its primary context. */
typedef struct {
  const card *card;
  _Atomic int users;
  size_t used_bytes;
} gpu;

/* NULL if the thread has no context. */
gpu *current_gpu(void);

/* Prints the reason, and returns `result`. */
__attribute__((format(printf, 2, 3))) int refuse(int result, const char *format, ...);

#define REQUIRE(condition, ...)                                                                    \
  do {                                                                                             \
    if (!(condition)) return refuse(__VA_ARGS__);                                                  \
  } while (0)
#define REQUIRE_CONTEXT() REQUIRE(current_gpu(), INVALID_CONTEXT, "%s has no context", __func__)

/* Whether one allocation that a kernel can reach holds all those bytes. */
bool device_can_read(const void *address, size_t bytes);

/* Whether `word`, or the pinned table that it points to, has a host address that the device knows
 * by another. */
bool has_unmapped_address(const void *word);

EXPORTED int cuMemAlloc_v2(void **memory, size_t bytes);
EXPORTED int cuMemFree_v2(void *memory);

#endif

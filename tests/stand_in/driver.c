/* The cards, and contexts, streams and events. */
#include "stand_in.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const card cards[] = {
    {"k80", "Tesla K80", 37, 13, 48, 11441, false},
    {"p100", "Tesla P100", 60, 56, 48, 16276, false},
    {"v100", "Tesla V100", 70, 80, 96, 16151, false},
    {"t4", "Tesla T4", 75, 40, 64, 14913, false},
    {"a100", "NVIDIA A100", 80, 108, 163, 40326, false},
    {"a40", "NVIDIA A40", 86, 84, 99, 45403, false},
    {"rtx3070", "NVIDIA GeForce RTX 3070 under WSL2", 86, 46, 99, 8192, true},
    {"l40s", "NVIDIA L40S", 89, 142, 99, 45373, false},
    {"h100", "NVIDIA H100", 90, 132, 227, 80995, false},
    {"b200", "NVIDIA B200", 100, 148, 227, 182642, false},
    {"rtx5090", "NVIDIA GeForce RTX 5090", 120, 170, 99, 32109, false},
    {"future", "A card that no compiler knows", 990, 256, 227, 65536, false},
};

enum { MOST_GPUS = 8, MOST_NESTING = 16 };

static gpu gpus[MOST_GPUS];
static int gpu_count;
static _Thread_local gpu *stack[MOST_NESTING];
static _Thread_local int depth;

gpu *current_gpu(void) { return depth ? stack[depth - 1] : NULL; }

int refuse(int result, const char *format, ...) {
  char reason[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  fprintf(stderr, "stand-in: %s\n", reason);
  return result;
}

static const card *find_card(const char *key, size_t length) {
  for (const card *each = cards; each < cards + sizeof cards / sizeof *cards; each++)
    if (strlen(each->key) == length && !strncmp(each->key, key, length)) return each;
  return NULL;
}

EXPORTED int cuInit(unsigned flags) {
  if (gpu_count) return 0;
  for (const char *keys = getenv("STAND_IN_GPUS"); keys && *keys && gpu_count < MOST_GPUS;) {
    size_t length = strcspn(keys, ",");
    gpus[gpu_count].card = find_card(keys, length);
    REQUIRE(gpus[gpu_count].card, INVALID_VALUE, "there is no card %.*s", (int)length, keys);
    gpu_count++;
    keys += length + (keys[length] == ',');
  }
  return gpu_count ? 0 : NO_DEVICE;
}

/* NVRTC asks for the driver's own cache through this. */
EXPORTED int cuGetExportTable(const void **table, const void *id) {
  *table = NULL;
  return NOT_SUPPORTED;
}

/* $STAND_IN_DRIVER is a version as CUDA writes it: 12010 is 12.1. */
EXPORTED int cuDriverGetVersion(int *version) {
  const char *given = getenv("STAND_IN_DRIVER");
  *version = given ? (int)strtol(given, NULL, 10) : 13000;
  return 0;
}

EXPORTED int cuGetErrorString(int result, const char **text) {
  *text = result == OUT_OF_MEMORY ? "out of memory" : "the stand-in refused";
  return 0;
}

EXPORTED int cuDeviceGetCount(int *count) {
  *count = gpu_count;
  return 0;
}

EXPORTED int cuDeviceGet(int *device, int index) {
  REQUIRE(index >= 0 && index < gpu_count, INVALID_VALUE, "there is no device %d", index);
  *device = index;
  return 0;
}

EXPORTED int cuDeviceGetName(char *name, int length, int device) {
  snprintf(name, (size_t)length, "%s", gpus[device].card->name);
  return 0;
}

EXPORTED int cuDeviceGetPCIBusId(char *id, int length, int device) { return NOT_SUPPORTED; }

EXPORTED int cuDeviceTotalMem_v2(size_t *bytes, int device) {
  *bytes = (size_t)gpus[device].card->memory_mib << 20;
  return 0;
}

EXPORTED int cuDeviceGetAttribute(int *value, int attribute, int device) {
  const card *asked = gpus[device].card;
  const int values[] = {[16] = asked->multiprocessors,
                        [75] = asked->architecture / 10,
                        [76] = asked->architecture % 10,
                        [97] = asked->shared_kib << 10};
  REQUIRE(attribute < (int)(sizeof values / sizeof *values) &&
              (values[attribute] || attribute == 76),
          INVALID_VALUE, "device attribute %d is not in tests/stand_in/driver.c", attribute);
  *value = values[attribute];
  return 0;
}

EXPORTED int cuDevicePrimaryCtxRetain(gpu **context, int device) {
  *context = &gpus[device];
  (*context)->users++;
  return 0;
}

EXPORTED int cuDevicePrimaryCtxRelease_v2(int device) {
  gpu *context = &gpus[device];
  REQUIRE(--context->users || !context->used_bytes, 0, "%zu bytes were never freed",
          context->used_bytes);
  return 0;
}

EXPORTED int cuCtxGetCurrent(gpu **context) {
  *context = current_gpu();
  return 0;
}

EXPORTED int cuCtxGetDevice(int *device) {
  REQUIRE_CONTEXT();
  *device = (int)(current_gpu() - gpus);
  return 0;
}

EXPORTED int cuCtxPushCurrent_v2(gpu *context) {
  REQUIRE(context && context->users, INVALID_CONTEXT, "the context has been released");
  REQUIRE(depth < MOST_NESTING, INVALID_CONTEXT, "contexts are pushed and never popped");
  stack[depth++] = context;
  return 0;
}

EXPORTED int cuCtxPopCurrent_v2(gpu **context) {
  REQUIRE_CONTEXT();
  *context = stack[--depth];
  return 0;
}

/* All work is done when its call returns, so a stream is only a handle, and an event a time. */
static int make_handle(double **handle) {
  REQUIRE_CONTEXT();
  *handle = calloc(1, sizeof **handle);
  return *handle ? 0 : OUT_OF_MEMORY;
}

static int free_handle(double *handle) {
  free(handle);
  return 0;
}

EXPORTED int cuStreamCreate(double **stream, unsigned flags) { return make_handle(stream); }
EXPORTED int cuStreamDestroy_v2(double *stream) { return free_handle(stream); }
EXPORTED int cuEventCreate(double **event, unsigned flags) { return make_handle(event); }
EXPORTED int cuEventDestroy_v2(double *event) { return free_handle(event); }
EXPORTED int cuEventSynchronize(double *event) { return 0; }
EXPORTED int cuStreamWaitEvent(double *stream, double *event, unsigned flags) { return 0; }

EXPORTED int cuStreamSynchronize(double *stream) {
  REQUIRE_CONTEXT();
  return 0;
}

EXPORTED int cuEventRecord(double *event, double *stream) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  *event = 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
  return 0;
}

EXPORTED int cuEventElapsedTime(float *milliseconds, const double *start, const double *stop) {
  REQUIRE(*start && *stop, INVALID_VALUE, "an event is timed that was never recorded");
  *milliseconds = (float)(*stop - *start);
  return 0;
}

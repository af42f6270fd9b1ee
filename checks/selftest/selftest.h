/* What `ryle selftest` and each block's cases give each other.
 *
 * A case is one problem. It computes each expected result once, on the CPU, and tries every target
 * against it. Cases run side by side, each on one thread and with its own streams. */
#ifndef RYLE_CHECKS_SELFTEST_SELFTEST_H
#define RYLE_CHECKS_SELFTEST_SELFTEST_H

#include <ryle/device.h>

typedef enum { TARGET_PASSED, TARGET_DECLINED, TARGET_FAILED, TARGET_OUTCOMES } target_outcome;

/* One variant on one device. */
typedef struct {
  ryle_device *device;
  ryle_stream stream;
  const char *device_name, *variant;
  bool compile_only;
  target_outcome outcome;
  char failure[512];
} selftest_target;

enum { SELFTEST_MOST_TARGETS = 128, SELFTEST_PROBLEM_BYTES = 512 };

typedef struct {
  const char *problem; /* settings, as read_settings takes them */
  uint64_t random;     /* the state of cases/random.h */
  ryle_device *cpu;    /* for the reference */
  selftest_target *targets;
  int target_count;
} selftest_case;

/* A block's problems are the listed ones, slowest first, and then the made ones. */
typedef struct {
  const char *const *thorough, *const *quick;
  int thorough_count, quick_count;
  /* Optional. Writes made problem `index`, or returns false past the last. */
  bool (*make)(int index, bool quick, uint64_t *random, char text[SELFTEST_PROBLEM_BYTES]);
} selftest_problems;

typedef struct {
  const char *name;
  bool (*variant)(const ryle_device *device, int index, ryle_variant_info *info);
  const selftest_problems *problems;
  /* A target's failure goes to target_fails. The status is for the case's own troubles. */
  ryle_status (*run)(selftest_case *test);
} selftest_block;

extern const selftest_block beamformer_selftest, steering_selftest;
extern const selftest_block correlator_selftest, filter_selftest, flagger_selftest;
extern const selftest_block dedisperser_selftest, folder_selftest, leveller_selftest;
extern const selftest_block delay_sum_selftest, doppler_selftest;
extern const selftest_block cleaner_selftest, searcher_selftest;
extern const selftest_block nudft_selftest, echo_model_selftest, gather_selftest;

/* Takes the status of a block's create, where RYLE_UNSUPPORTED declines the problem. */
void target_created(selftest_target *target, ryle_status status);

/* Whether the block exists, can run, and has not failed yet. */
bool target_is_running(const selftest_target *target);

/* Keeps a target's first failure. The frame adds the device, variant and problem. */
void target_fails(selftest_target *target, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Device memory that is aligned to 16 bytes and no more. An output has guard bytes on both sides.
 * An input ends where its allocation ends, so that sanitizers see a read past it. */
typedef struct {
  void *memory;
  int64_t bytes;
  void *allocation;
} test_buffer;

ryle_status input_alloc(const selftest_target *target, int64_t bytes, test_buffer *buffer);
ryle_status output_alloc(const selftest_target *target, int64_t bytes, test_buffer *buffer);
void buffer_free(const selftest_target *target, test_buffer *buffer);

/* Enqueues a copy from the host or, if `from` is NULL, a poison that reads as NaN or -1. */
ryle_status buffer_set(const selftest_target *target, const test_buffer *buffer, const void *from);

/* Waits for the stream, copies an output to the host, and fails if a guard byte has changed. */
ryle_status output_get(const selftest_target *target, const test_buffer *buffer, const char *name,
                       void *to);

#endif

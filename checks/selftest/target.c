/* A target's outcome, and its guarded memory. */
#include "core/error.h"
#include "selftest/selftest.h"

#include <stdarg.h>
#include <stdio.h>

/* An odd multiple of 16, so that no variant can count on more alignment than the API promises. */
enum { GUARD_BYTES = 4096 + 16, GUARD = 0xa5, POISON = 0xff };

void target_created(selftest_target *target, ryle_status status) {
  if (status == RYLE_UNSUPPORTED)
    target->outcome = TARGET_DECLINED;
  else if (status != RYLE_OK)
    target_fails(target, "%s", ryle_error());
}

bool target_is_running(const selftest_target *target) {
  return target->outcome == TARGET_PASSED && !target->compile_only;
}

void target_fails(selftest_target *target, const char *format, ...) {
  if (target->outcome == TARGET_FAILED) return;
  target->outcome = TARGET_FAILED;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(target->failure, sizeof target->failure, format, arguments);
  va_end(arguments);
}

static ryle_status alloc_between(const selftest_target *target, int64_t bytes, int64_t after,
                                 test_buffer *buffer) {
  int64_t total = GUARD_BYTES + bytes + after;
  TRY(ryle_alloc(target->device, total, &buffer->allocation));
  buffer->memory = (char *)buffer->allocation + GUARD_BYTES;
  buffer->bytes = bytes;
  return ryle_fill(target->device, target->stream, buffer->allocation, GUARD, total);
}

ryle_status input_alloc(const selftest_target *target, int64_t bytes, test_buffer *buffer) {
  return alloc_between(target, bytes, 0, buffer);
}

ryle_status output_alloc(const selftest_target *target, int64_t bytes, test_buffer *buffer) {
  return alloc_between(target, bytes, GUARD_BYTES, buffer);
}

void buffer_free(const selftest_target *target, test_buffer *buffer) {
  ryle_free(target->device, buffer->allocation);
  *buffer = (test_buffer){0};
}

ryle_status buffer_set(const selftest_target *target, const test_buffer *buffer, const void *from) {
  if (from) return ryle_upload(target->device, target->stream, buffer->memory, from, buffer->bytes);
  return ryle_fill(target->device, target->stream, buffer->memory, POISON, buffer->bytes);
}

static ryle_status fetch(const selftest_target *target, void *to, const void *from, int64_t bytes) {
  TRY(ryle_download(target->device, target->stream, to, from, bytes));
  return ryle_stream_finish(target->device, target->stream);
}

ryle_status output_get(const selftest_target *target, const test_buffer *buffer, const char *name,
                       void *to) {
  uint8_t before[GUARD_BYTES], after[GUARD_BYTES];
  TRY(fetch(target, before, buffer->allocation, GUARD_BYTES));
  TRY(fetch(target, after, (char *)buffer->memory + buffer->bytes, GUARD_BYTES));
  for (int i = 0; i < GUARD_BYTES; i++) {
    if (before[GUARD_BYTES - 1 - i] != GUARD)
      return FAIL(RYLE_DEVICE_FAILED, "byte %d before the %s was overwritten", i + 1, name);
    if (after[i] != GUARD)
      return FAIL(RYLE_DEVICE_FAILED, "byte %d after the %s was overwritten", i + 1, name);
  }
  return fetch(target, to, buffer->memory, buffer->bytes);
}

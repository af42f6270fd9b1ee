/* Checks of what callers pass. Header-only, so that libryle-io shares it. */
#ifndef RYLE_CORE_ARGUMENTS_H
#define RYLE_CORE_ARGUMENTS_H

#include "core/error.h"

#include <ryle/samples.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

static inline ryle_status check_given(const char *name, const void *pointer) {
  return pointer ? RYLE_OK : FAIL(RYLE_INVALID, "%s is NULL", name);
}

/* An optional text counts as absent if it is NULL or empty. */
static inline const char *text_or(const char *text, const char *otherwise) {
  return text && *text ? text : otherwise;
}

static inline ryle_status check_range(const char *name, int64_t value, int64_t least,
                                      int64_t most) {
  if (value >= least && value <= most) return RYLE_OK;
  return FAIL(RYLE_INVALID, "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64, name,
              value, least, most);
}

static inline ryle_status check_finite(const char *name, double value) {
  return isfinite(value) ? RYLE_OK : FAIL(RYLE_INVALID, "%s is %g; it must be finite", name, value);
}

static inline ryle_status check_positive(const char *name, double value) {
  if (value > 0 && isfinite(value)) return RYLE_OK;
  return FAIL(RYLE_INVALID, "%s is %g; it must be positive", name, value);
}

/* For a message about a type that may be none. */
static inline const char *type_text(ryle_type type) {
  return ryle_type_name(type) ? ryle_type_name(type) : "unknown";
}

static inline ryle_status check_aligned(const char *name, const void *pointer, unsigned bytes) {
  if ((uintptr_t)pointer % bytes == 0) return RYLE_OK;
  return FAIL(RYLE_INVALID, "%s is at %p; it must be aligned to %u bytes", name, pointer, bytes);
}

/* The `size` that starts a caller's struct. The upper limit catches an uninitialised one. */
static inline ryle_status struct_size(const char *name, const void *theirs, size_t *size) {
  TRY(check_given(name, theirs));
  memcpy(size, theirs, sizeof *size);
  if (*size > sizeof *size && *size <= 4096) return RYLE_OK;
  return FAIL(RYLE_INVALID, "%s.size is %zu; set it to the struct's sizeof", name, *size);
}

/* Copies a struct of any release into ours. Members that an older caller lacks become zero;
 * members of a newer caller that we lack must be zero. */
static inline ryle_status take_struct(const char *name, const void *theirs, void *ours,
                                      size_t our_size) {
  size_t size;
  TRY(struct_size(name, theirs, &size));
  for (size_t i = our_size; i < size; i++)
    if (((const char *)theirs)[i])
      return FAIL(RYLE_UNSUPPORTED, "%s sets a member that Ryle %s does not have", name,
                  ryle_version());
  memset(ours, 0, our_size);
  memcpy(ours, theirs, size < our_size ? size : our_size);
  return RYLE_OK;
}

/* Fills as much of a caller's struct as it has, keeping its `size` and zeroing what we lack. */
static inline ryle_status give_struct(const char *name, void *theirs, const void *ours,
                                      size_t our_size) {
  size_t size;
  TRY(struct_size(name, theirs, &size));
  memset(theirs, 0, size);
  memcpy(theirs, ours, size < our_size ? size : our_size);
  memcpy(theirs, &size, sizeof size);
  return RYLE_OK;
}

#endif

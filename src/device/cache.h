/* Compiled kernels on disk, in $RYLE_CACHE, else $XDG_CACHE_HOME/ryle, else ~/.cache/ryle.
 *
 * The cache only saves time. An entry that is missing, damaged or cannot be written is no error. */
#ifndef RYLE_DEVICE_CACHE_H
#define RYLE_DEVICE_CACHE_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t words[2];
} cache_key;

/* A key for the embedded kernel sources together with the NULL-terminated `texts`, which must name
 * everything else that the binary depends on: file, constants, architecture, compiler. */
cache_key cache_key_from(const char *const *texts);

/* Returns the entry, which the caller frees, or NULL. */
void *cache_read(cache_key key, size_t *size);
void cache_write(cache_key key, const void *data, size_t size);

#endif

/* Libraries that are opened at run time, so that one binary runs with or without them. */
#ifndef RYLE_DEVICE_LIBRARY_H
#define RYLE_DEVICE_LIBRARY_H

#include <ryle/status.h>

typedef struct {
  const char *name;
  void *slot; /* the address of a function pointer */
} library_symbol;

/* Opens the first of the NULL-terminated `files` that the loader finds, or returns NULL. The
 * library stays open for good. */
void *library_open(const char *const *files);

/* Opens a library of the CUDA toolkit: through the loader, else in $CUDA_HOME or /usr/local/cuda.
 */
void *library_open_cuda(const char *file);

/* Fills every slot. It returns the name of a missing symbol, or NULL. */
const char *library_bind(void *library, const library_symbol *symbols, int count);

#endif

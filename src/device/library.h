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

/* Opens a library of the CUDA toolkit in $CUDA_HOME, which is /usr/local/cuda by default. */
void *library_open_toolkit(const char *file);

/* The same, but it asks the loader first. */
void *library_open_cuda(const char *file);

/* Fills every slot. It returns the name of a missing symbol, or NULL. */
const char *library_bind(void *library, const library_symbol *symbols, int count);

#endif

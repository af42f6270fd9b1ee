/* Files that are being read, which no output may replace, whatever it calls them. */
#ifndef RYLE_FORMATS_INPUT_GUARD_H
#define RYLE_FORMATS_INPUT_GUARD_H

#include <ryle/status.h>

#include <sys/stat.h>

typedef struct input_guard input_guard;

/* "-" is the standard input. Paths that name no file are passed over. */
ryle_status guard_inputs(const char *const *paths, int64_t count, input_guard **guard);
void release_inputs(input_guard *guard);

bool is_guarded_input(const struct stat *file);

#endif

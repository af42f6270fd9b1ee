/* Warnings that go to one pipeline's handler. libryle exports this for libryle-io alone. */
#ifndef RYLE_CORE_WARNINGS_H
#define RYLE_CORE_WARNINGS_H

#include <ryle/status.h>

typedef struct {
  ryle_warning_handler *handler; /* NULL stands for that of ryle_on_warning */
  void *context;
} warning_target;

/* Sends this thread's warnings to `target` from now on, and returns where they went before. */
RYLE_API warning_target ryle_redirect_warnings(warning_target target);

#endif

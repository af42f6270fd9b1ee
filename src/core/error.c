#include "core/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 2048 };

static _Thread_local char latest_error[MESSAGE_BYTES];

static pthread_mutex_t warning_lock = PTHREAD_MUTEX_INITIALIZER;
static ryle_warning_handler *warning_handler;
static void *warning_context;

const char *ryle_version(void) { return RYLE_VERSION; }

const char *ryle_error(void) { return latest_error; }

void ryle_set_error(const char *format, ...) {
  char message[MESSAGE_BYTES]; /* the arguments may point into latest_error */
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  memcpy(latest_error, message, strlen(message) + 1);
}

void ryle_on_warning(ryle_warning_handler *handler, void *context) {
  pthread_mutex_lock(&warning_lock);
  warning_handler = handler;
  warning_context = context;
  pthread_mutex_unlock(&warning_lock);
}

void ryle_warn(const char *format, ...) {
  char message[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  pthread_mutex_lock(&warning_lock);
  if (warning_handler) warning_handler(warning_context, message);
  pthread_mutex_unlock(&warning_lock);
}

#include "support/locating.h"

#include <string.h>

void locate_message(const invocation *call, int line, const char *message,
                    char located[LOCATED_BYTES]) {
  char spelt[SPELT_BYTES];
  const field *blamed = respell(&(spelling){&call->form, &(form){0}, true}, message, spelt);
  for (int i = 0; !blamed && i < call->form.count; i++) {
    const field *each = &call->form.fields[i];
    if (each->given && field_is_path(each) && strstr(message, each->text)) blamed = each;
  }
  snprintf(located, LOCATED_BYTES, "%s, line %d: %s", call->file, blamed ? blamed->line : line,
           spelt);
}

static ryle_status locate(const invocation *call, int line, ryle_status status) {
  if (status == RYLE_OK || !call->file) return status;
  char located[LOCATED_BYTES];
  locate_message(call, line, ryle_error(), located);
  return FAIL(status, "%s", located);
}

ryle_status locate_failure(const invocation *call, ryle_status status) {
  return locate(call, call->line, status);
}

ryle_status locate_input_failure(const invocation *call, ryle_status status) {
  return locate(call, call->input_line, status);
}

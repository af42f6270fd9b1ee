/* A problem as text, "type=ci8:receivers=64:layout=time-major", for selftest, bench and bug
 * reports alike. */
#ifndef RYLE_CHECKS_CASES_SETTINGS_H
#define RYLE_CHECKS_CASES_SETTINGS_H

#include <ryle/samples.h>

typedef enum {
  SETTING_COUNT,    /* int64_t, from 0 */
  SETTING_REAL,     /* double */
  SETTING_CHOICE,   /* an enum: the index in `choices` */
  SETTING_TYPE,     /* ryle_type */
  SETTING_ENCODING, /* ryle_encoding */
  SETTING_ORDER,    /* uint32_t: "msb-first+imag-first" and the like */
  SETTING_LAYOUT,   /* ryle_layout */
  SETTING_NAME,     /* char[SETTING_NAME_BYTES] */
} setting_kind;

enum { SETTING_NAME_BYTES = 64 };

typedef struct {
  const char *name;
  setting_kind kind;
  void *value;
  const char *const *choices; /* ends with NULL */
} setting;

/* Stores the settings that `text` names. Of two with one name, the later counts. */
ryle_status read_settings(const char *text, const setting *settings, int count);

#endif

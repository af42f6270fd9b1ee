/* What a format of detected samples provides to the power reader. */
#ifndef RYLE_FORMATS_PULSAR_POWER_FILE_H
#define RYLE_FORMATS_PULSAR_POWER_FILE_H

#include "formats/pulsar/power_reader.h"

typedef struct {
  const char *magic; /* the bytes that start a file */
  int magic_bytes;
  /* Fills the header, but for what the caller set to zeros and the file does not tell. */
  ryle_status (*open)(power_file *file);
  /* Writes `times` from `time` on as [product][channel][stride]. What is missing is NaN. */
  ryle_status (*read)(power_file *file, int64_t time, int64_t times, int64_t stride, float *values);
  void (*close)(power_file *file); /* also called after open failed */
} power_format;

struct power_file {
  const power_format *format;
  const char *path;
  power_header header;
  int64_t spare_bytes; /* after the last whole sample */
  bool may_lack;       /* a value that has been read may be NaN */
  void *state;         /* the format's own */
};

extern const power_format sigproc_powers, psrfits_powers;

#endif

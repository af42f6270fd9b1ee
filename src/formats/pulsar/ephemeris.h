/* A pulsar's timing model, as a par file has it. Only tempo2 works out what it means. */
#ifndef RYLE_FORMATS_PULSAR_EPHEMERIS_H
#define RYLE_FORMATS_PULSAR_EPHEMERIS_H

#include <ryle/sky.h>

typedef struct {
  const char *path;
  char *text;                  /* its lines, without comments, each ended by a line feed */
  char name[64], old_name[64]; /* PSRJ or PSR, and PSRB; the second may be empty */
  double dm;
  bool has_direction;
  ryle_direction direction;
} ephemeris;

/* Call ephemeris_free whatever the outcome. The path must outlive the model. */
ryle_status ephemeris_read(ephemeris *model, const char *path);
void ephemeris_free(ephemeris *model);

#endif

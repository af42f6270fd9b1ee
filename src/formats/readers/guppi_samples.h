/* What a GUPPI RAW header tells of its samples. */
#ifndef RYLE_FORMATS_READERS_GUPPI_SAMPLES_H
#define RYLE_FORMATS_READERS_GUPPI_SAMPLES_H

#include "formats/readers/keywords.h"

/* Sets the coding, the layout, the band and the rate. */
ryle_status describe_guppi_samples(source *self, keywords header);

#endif

/* How a PSRDADA file's samples are coded and ordered, which the format leaves to each back end. */
#ifndef RYLE_FORMATS_READERS_DADA_SAMPLES_H
#define RYLE_FORMATS_READERS_DADA_SAMPLES_H

#include "formats/readers/keywords.h"

/* Sets the coding and the layout. */
ryle_status describe_dada_samples(source *self, keywords header);

#endif

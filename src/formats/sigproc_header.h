/* The header of a sigproc filterbank file. */
#ifndef RYLE_FORMATS_SIGPROC_HEADER_H
#define RYLE_FORMATS_SIGPROC_HEADER_H

#include <ryle/output.h>
#include <ryle/sigproc.h>

/* These follow the creator in the text of rawdatafile. sigproc has no keyword for the second, and
 * `your` misreads a file that has the one for the first, refdm. */
#define SIGPROC_DM ", DM "
#define SIGPROC_ALIGNED ", channels aligned"

/* The config has its defaults filled in. `highest` and `spacing`, which is positive, are in Hz. */
ryle_status write_sigproc_header(ryle_output *output, const ryle_sigproc_config *config,
                                 double highest, double spacing);

/* Of a telescope_id, or NULL. */
const char *sigproc_telescope_name(int32_t number);

#endif

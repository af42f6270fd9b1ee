/* What a format of recordings provides to be written. Each has a row in writer.c. */
#ifndef RYLE_FORMATS_WRITER_H
#define RYLE_FORMATS_WRITER_H

#include <ryle/output.h>
#include <ryle/writer.h>

typedef struct {
  const char *path;          /* valid only during `create` */
  ryle_writer_config config; /* checked, with the defaults of its shape and spacing filled in */
  ryle_format format;        /* the config's; `create` may set its own encoding and order */
  int64_t values_per_time;   /* real values */
  ryle_output *output;       /* opened before `create` and closed after `close`, unless own_file */
  void *state;               /* the format's; zeroed, state_bytes long */
} writer_context;

typedef struct {
  const char *name;
  const char *extensions[4];
  size_t state_bytes;
  bool own_file;
  ryle_status (*create)(writer_context *writer);
  ryle_status (*write)(writer_context *writer, const float *values, int64_t times);
  /* Called even if `create` failed. If `status` is RYLE_OK it writes what it has held back. It
   * frees what the state points to, and returns the outcome. */
  ryle_status (*close)(writer_context *writer, ryle_status status);
} writer_format;

/* For formats whose headers state the rate and the start. */
ryle_status check_timed(const writer_context *writer);

/* Sets a format's only coding of the type, and refuses a config that asks for another. */
ryle_status use_coding(writer_context *writer, ryle_format coding);

extern const writer_format raw_writer, npy_writer, vdif_writer, dada_writer, dspsr_writer,
    guppi_writer;

#endif

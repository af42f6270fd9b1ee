#include "support/products.h"

#include "support/options.h"
#include "support/outputs.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  const invocation *calls;
  int count;
  open_job **jobs; /* the first one owns the input */
  ryle_device *device;
} batch;

static const product_type *type_of(const open_job *opened) {
  return opened->call->command->product;
}

static ryle_status check_product(const invocation *call, open_job **made) {
  const product_type *type = call->command->product;
  *made = calloc(1, type->state_bytes);
  if (!*made) return OUT_OF_MEMORY();
  TRY(job_begin(call, *made));
  return type->check ? type->check(*made) : RYLE_OK;
}

static ryle_status open_shared_input(const batch *self) {
  const invocation *first = self->calls;
  job_options *options = first->settings;
  bool takes_powers = false;
  for (int i = 0; i < self->count; i++) {
    takes_powers |= type_of(self->jobs[i])->takes_powers;
    options->input.config.split_receivers |= self->jobs[i]->channelizer.dither;
  }
  if (takes_powers && !option_given(first, "format") && ryle_is_sigproc(first->arguments[0]))
    return job_open_powers(self->jobs[0]);
  TRY(ryle_team_open(&self->jobs[0]->team));
  return job_open_voltages(self->jobs[0]);
}

static ryle_status prepare_product(open_job *opened, const open_job *owner) {
  TRY(job_share_input(opened, owner));
  if (opened->powers && !type_of(opened)->takes_powers)
    return FAIL(RYLE_INVALID, "%s needs voltages, but %s holds powers", opened->call->command->name,
                owner->call->arguments[0]);
  return type_of(opened)->prepare(opened);
}

static ryle_status open_device(batch *self) {
  const char *name = self->calls->device;
  bool light = true;
  for (int i = 0; i < self->count; i++)
    light &= type_of(self->jobs[i])->only_reformats && !self->jobs[i]->channelizer.channels;
  if (!name && light) name = "cpu";
  const ryle_team *team = self->jobs[0]->team;
  int gpus = 0; /* the ranks on one machine take them in turn */
  char own[32];
  if (team && (!name || !strcmp(name, "auto"))) {
    snprintf(own, sizeof own, "auto:%d", ryle_team_local_rank(team));
    name = own;
  } else if (team && !strcmp(name, "cuda") && !ryle_device_count(RYLE_CUDA, &gpus) && gpus > 1) {
    snprintf(own, sizeof own, "cuda:%d", ryle_team_local_rank(team) % gpus);
    name = own;
  }
  TRY(ryle_device_open(name, &self->device));
  for (int i = 0; i < self->count; i++) self->jobs[i]->job.device = self->device;
  return RYLE_OK;
}

static ryle_status get_ready(batch *self) {
  const invocation *calls = self->calls;
  for (int i = 0; i < self->count; i++)
    TRY(locate_failure(&calls[i], check_product(&calls[i], &self->jobs[i])));
  TRY(locate_input_failure(calls, open_shared_input(self)));
  for (int i = 0; i < self->count; i++)
    TRY(locate_failure(&calls[i], prepare_product(self->jobs[i], self->jobs[0])));
  for (int i = 0; i < self->count; i++) TRY(locate_failure(&calls[i], check_series(&calls[i])));
  return locate_failure(calls, open_device(self));
}

static ryle_status run_batch(batch *self) {
  open_job *opened = self->jobs[0];
  bool leads = ryle_team_rank(opened->team) == 0;
  catch_interrupts();
  ryle_status status = leads ? set_series_aside(opened->call) : RYLE_OK;
  if (status == RYLE_OK) status = type_of(opened)->make(opened);
  settle_series(opened->call, status == RYLE_OK && !cut_short());
  if (status != RYLE_OK || !leads) return status;
  opened->tells_of_input = true;
  opened->report = report_stream(opened->call);
  TRY(type_of(opened)->report(opened));
  return opened->json ? print_json(json_incref(opened->json)) : RYLE_OK;
}

ryle_status make_products(const invocation *calls, int count) {
  batch self = {calls, count, calloc((size_t)count, sizeof(open_job *))};
  if (!self.jobs) return OUT_OF_MEMORY();
  ryle_status status = get_ready(&self);
  if (status == RYLE_OK) status = run_batch(&self);
  ryle_team *team = self.jobs[0] ? self.jobs[0]->team : NULL;
  ryle_device_close(self.device);
  for (int i = count - 1; i >= 0; i--) {
    open_job *opened = self.jobs[i];
    if (!opened) continue;
    if (type_of(opened)->close) type_of(opened)->close(opened);
    job_close(opened);
    free(opened);
  }
  free(self.jobs);
  return ryle_team_close(team, status);
}

ryle_status make_product(const invocation *call, void *settings) { return make_products(call, 1); }

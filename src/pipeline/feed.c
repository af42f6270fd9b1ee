#include "pipeline/feed.h"

#include "pipeline/relay.h"

ryle_status feed_init(feed *source, const ryle_job *job, lane on, int64_t times) {
  const reader_share *share = reader_share_of(job->reader);
  const ryle_reader_info *input = &share->info;
  *source = (feed){.job = job, .team = share->team, .on = on, .copies.device = on.device};
  ryle_reader_buffer buffer = {.size = sizeof buffer};
  TRY(ryle_reader_plan(job->reader, times, &buffer));
  source->output = (flow_format){
      .format = input->sample_format,
      .shape = input->shape,
      .layout = buffer.layout,
      .flag_times = input->flag_times,
      .flag_channels = 1,
      .sample_bytes = buffer.sample_bytes,
      .flag_bytes = buffer.flag_bytes,
      .total_times = input->shape.times,
      .level = input->scale,
      .lower = input->sideband == RYLE_LOWER_SIDEBAND,
  };
  source->output.shape.times = buffer.times;
  TRY(ryle_stream_create(on.device, &source->copies.stream));
  for (feed_slot *slot = source->slots; slot < source->slots + FEED_SLOTS; slot++) {
    TRY(twin_alloc(on.device, buffer.sample_bytes, &slot->samples));
    TRY(twin_alloc(on.device, buffer.flag_bytes, &slot->flags));
    TRY(ryle_event_create(on.device, &slot->uploaded));
    TRY(ryle_event_create(on.device, &slot->consumed));
  }
  source->gathers =
      device_facts(on.device).kind != RYLE_OPENCL && reader_fills_devices(job->reader);
  return source->gathers ? reader_attach(job->reader, on.device, source->copies.stream) : RYLE_OK;
}

void feed_free(feed *source) {
  ryle_device *device = source->on.device;
  lane_close(source->copies);
  if (source->gathers) reader_detach(source->job->reader);
  for (feed_slot *slot = source->slots; slot < source->slots + FEED_SLOTS; slot++) {
    twin_free(device, slot->samples);
    twin_free(device, slot->flags);
    ryle_event_destroy(device, slot->uploaded);
    ryle_event_destroy(device, slot->consumed);
  }
}

static ryle_status consume(void *context, int index) {
  feed *source = context;
  feed_slot *slot = &source->slots[index];
  TRY(ryle_stream_await(source->on.device, source->on.stream, slot->uploaded));
  TRY(team_abandon(source->team, hand_on(source->next, &slot->block)));
  return ryle_event_record(source->on.device, source->on.stream, slot->consumed);
}

/* All ranks take the same times, and stop together. */
static ryle_status agree_on_block(feed *source, ryle_reader_block *read) {
  int64_t votes[] = {read->times, !source->stopped};
  TRY(team_least(source->team, TOPIC_READING, votes, 2));
  source->times -= read->times - votes[0];
  read->times = votes[0];
  source->stopped = !votes[1];
  return RYLE_OK;
}

static ryle_status read_block(feed *source, feed_slot *slot) {
  const ryle_job *job = source->job;
  ryle_reader_block read = {.size = sizeof read,
                            .samples = source->gathers ? slot->samples.device : slot->samples.host,
                            .flags = slot->flags.host};
  bool blank = false;
  ryle_status status = source->gathers ? reader_read(job->reader, &read, &blank)
                                       : ryle_reader_read(job->reader, &read);
  if (status) read.times = 0;
  source->times += read.times;
  source->stopped =
      job->progress && !job->progress(job->context, source->times, source->output.total_times);
  /* The signal that asks for the stop also makes a blocked read fail. */
  if (!source->stopped || status != RYLE_IO_FAILED) TRY(status);
  TRY(agree_on_block(source, &read));
  slot->block = (flow_block){.samples = slot->samples.device,
                             .flags = read.flagged ? slot->flags.device : NULL,
                             .first_time = read.first_time,
                             .times = read.times,
                             .host_samples = slot->samples.host,
                             .host_flags = read.flagged ? read.flags : NULL,
                             .blank = blank};
  return RYLE_OK;
}

static ryle_status complete_twin(feed *source, const feed_slot *slot) {
  int64_t bytes = source->output.sample_bytes;
  if (!source->gathers) return twin_upload(source->copies, slot->samples, bytes);
  if (source->device_only || slot->block.blank) return RYLE_OK;
  TRY(twin_download(source->copies, slot->samples, bytes));
  return ryle_stream_finish(source->on.device, source->copies.stream);
}

static ryle_status read_all(feed *source, relay *stages) {
  while (!source->stopped) {
    int index;
    if (source->gathers && relay_is_full(stages)) TRY(reader_settle(source->job->reader));
    TRY(relay_reserve(stages, &index));
    feed_slot *slot = &source->slots[index];
    /* The stages awaited the upload, so this frees the host's buffer too. */
    TRY(ryle_event_finish(source->on.device, slot->consumed));
    TRY(read_block(source, slot));
    if (!slot->block.times) break;
    TRY(complete_twin(source, slot));
    if (slot->block.flags) TRY(twin_upload(source->copies, slot->flags, source->output.flag_bytes));
    TRY(ryle_event_record(source->on.device, source->copies.stream, slot->uploaded));
    relay_send(stages);
  }
  reader_finish(source->job->reader);
  return RYLE_OK;
}

ryle_status feed_run(feed *source, consumer next) {
  source->next = next;
  relay *stages;
  TRY(relay_start(FEED_SLOTS, consume, source, &stages));
  return relay_finish(stages, team_abandon(source->team, read_all(source, stages)));
}

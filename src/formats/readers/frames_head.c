/* What the first frames of a recording tell: its threads, their clocks, the rate and the start. */
#include "formats/readers/frames.h"

#include <math.h>
#include <stdlib.h>

enum {
  REORDER_BYTES = 16 << 20,
  LEAST_DEPTH = 8,
  MOST_DEPTH = 16384,
  MOST_NUMBERS = 1 << 24,
  ORDINARY_SKEW = 16, /* frames by which threads may differ with sound clocks, however slow */
};

typedef struct {
  frame_label *labels;
  int64_t count;
  int64_t end;             /* the position after them */
  int64_t leading_invalid; /* frames before the first valid one, which are not among the labels */
  int64_t first[MOST_THREADS]; /* by id: the thread's first sound label, or -1 */
} head;

/* Reading will start at the first valid frame, so that a pipe need not keep what came before. */
static ryle_status read_head(source *self, head *seen) {
  const frame_stream *stream = self->frames;
  source_cursor *cursor = &self->cursor;
  int64_t junk = seen->end = cursor->position;
  int64_t most_junk = input_is_pipe(self->input) ? REORDER_BYTES : ENDLESS;
  while (seen->count < stream->depth && junk < most_junk) {
    found_frame frame;
    TRY(find_frame(self, &seen->end, !seen->count, &frame, &junk));
    if (!frame.payload.bytes) break;
    if (frame.payload.count < 0) continue;
    if (!seen->count) {
      seen->leading_invalid += frame.fillers + !frame.label.valid;
      cursor->position = seen->end - frame.payload.count - stream->header_bytes;
      cursor->counters =
          (ryle_reader_counters){.invalid_frames = seen->leading_invalid, .leftover_bytes = junk};
    }
    if (seen->count || frame.label.valid) seen->labels[seen->count++] = frame.label;
  }
  if (seen->count) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "it holds no data: %s",
              seen->leading_invalid ? "every frame is marked invalid" : "no frame was found");
}

/* A thread's first frame may have a damaged time, so the next one must confirm it. */
static void find_first_frames(head *seen) {
  int64_t previous[MOST_THREADS];
  bool confirmed[MOST_THREADS] = {0};
  for (int id = 0; id < MOST_THREADS; id++) seen->first[id] = previous[id] = -1;
  for (int64_t i = 0; i < seen->count; i++) {
    frame_label label = seen->labels[i];
    int id = label.thread_id;
    if (!label.valid || confirmed[id]) continue;
    confirmed[id] =
        previous[id] >= 0 && llabs(label.second - seen->labels[previous[id]].second) <= 2;
    if (confirmed[id] || previous[id] < 0) seen->first[id] = confirmed[id] ? previous[id] : i;
    previous[id] = i;
  }
}

/* The clock that most threads agree with; of equals, the first in the file. */
static int reference_thread(const head *seen) {
  int best = -1, best_votes = 0;
  for (int id = 0; id < MOST_THREADS; id++) {
    if (seen->first[id] < 0) continue;
    int votes = 0;
    for (int other = 0; other < MOST_THREADS; other++)
      votes += seen->first[other] >= 0 &&
               seen->labels[seen->first[other]].second == seen->labels[seen->first[id]].second;
    if (votes > best_votes || (votes == best_votes && seen->first[id] < seen->first[best])) {
      best = id;
      best_votes = votes;
    }
  }
  return best;
}

/* Without a rate, the highest number before a new second tells it. A pipe has only its head. */
static ryle_status count_frames_per_second(source *self, const head *seen, int reference) {
  int64_t second = seen->labels[seen->first[reference]].second, highest = 0, junk = 0;
  bool new_second = false;
  for (int64_t position = self->cursor.position;
       position < seen->end || !(new_second || input_is_pipe(self->input));) {
    found_frame frame;
    TRY(find_frame(self, &position, false, &frame, &junk));
    if (!frame.payload.bytes) break;
    if (!frame.label.valid || frame.label.thread_id != reference) continue;
    if (frame.label.second < second || frame.label.second > second + MOST_GAP_SECONDS) continue;
    highest = max64(highest, frame.label.number);
    new_second |= frame.label.second > second;
  }
  if (!new_second)
    return FAIL(RYLE_INVALID, "the sample rate is not in the headers, and no new second starts "
                              "from which to count it; --rate supplies it");
  self->frames->frames_per_second = highest + 1;
  self->assumed |= RYLE_FACT_RATE;
  return RYLE_OK;
}

/* One damaged number proves nothing, so this is the highest but one. */
static int64_t high_number(const head *seen) {
  int64_t highest = 0, next = 0;
  for (int64_t i = 0; i < seen->count; i++) {
    if (!seen->labels[i].valid) continue;
    next = max64(next, min64(highest, seen->labels[i].number));
    highest = max64(highest, seen->labels[i].number);
  }
  return next;
}

static ryle_status find_rate(source *self, const head *seen, int reference) {
  frame_stream *stream = self->frames;
  bool given = self->config->given & RYLE_FACT_RATE;
  double rate = given ? self->config->rate : stream->header_rate;
  double frames = rate / (double)stream->frame_times;
  int64_t number = max64(high_number(seen), seen->labels[seen->first[reference]].number);
  if (rate && (frames > MOST_NUMBERS || fabs(frames - round(frames)) > 1e-6 * frames ||
               round(frames) <= (double)number))
    return FAIL(
        given ? RYLE_INVALID : RYLE_BAD_DATA,
        "%s of %.10g a second makes %.10g frames of %" PRId64
        " samples, but a second holds a whole number of frames, and one has the number %" PRId64
        "%s",
        given ? "a --rate" : "the header's rate", rate, frames, stream->frame_times, number,
        given ? "" : "; --rate replaces it");
  stream->frames_per_second = llround(frames);
  if (!rate) TRY(count_frames_per_second(self, seen, reference));
  self->rate = (double)(stream->frames_per_second * stream->frame_times);
  self->known |= RYLE_FACT_RATE;
  if (self->rate <= MOST_RATE) return RYLE_OK;
  return FAIL(RYLE_BAD_DATA, "the headers make %.3g samples a second; --rate replaces that",
              self->rate);
}

static int64_t frames_between(const frame_stream *stream, frame_label from, frame_label to) {
  return (to.second - from.second) * stream->frames_per_second + to.number - from.number;
}

static ryle_time time_of_frame(const source *self, int64_t second, int64_t number) {
  return ryle_time_add_samples((ryle_time){.seconds = second}, number * self->frames->frame_times,
                               self->rate);
}

/* A thread's clock is wrong if it is far from the reference both where each starts and where they
 * meet in the file. So a thread may start late, and threads may come in long runs. */
static void correct_clocks(source *self, const head *seen, int reference) {
  frame_stream *stream = self->frames;
  int64_t limit = max64(ORDINARY_SKEW, stream->frames_per_second / 2);
  frame_label start = seen->labels[seen->first[reference]], beside = start;
  bool warned = false;
  for (int64_t i = 0; i < seen->count; i++) {
    frame_label label = seen->labels[i];
    if (label.valid && label.thread_id == reference && i > seen->first[reference]) beside = label;
    if (!label.valid || seen->first[label.thread_id] != i) continue;
    int64_t ahead = frames_between(stream, beside, label);
    if (llabs(ahead) <= limit || llabs(frames_between(stream, start, label)) <= limit) continue;
    stream->wrong_seconds[label.thread_id] =
        llround((double)ahead / (double)stream->frames_per_second);
    char theirs[RYLE_TIME_TEXT_BYTES] = "?", ours[RYLE_TIME_TEXT_BYTES] = "?";
    ryle_time_format(time_of_frame(self, label.second, label.number), -1, theirs);
    ryle_time_format(time_of_frame(self, start.second, start.number), -1, ours);
    if (!warned)
      ryle_warn("%s: thread %d starts at %s but thread %d at %s; threads are aligned by frame "
                "number, and the second of those times is used",
                input_name(self->input, 0), label.thread_id, theirs, reference, ours);
    warned = true;
  }
}

/* A thread counts if it has a valid frame, or an invalid one whose time is right. */
static void find_threads_and_start(source *self, const head *seen, int reference) {
  frame_stream *stream = self->frames;
  frame_label start = seen->labels[seen->first[reference]];
  bool present[MOST_THREADS] = {0};
  int64_t earliest = 0;
  for (int64_t i = 0; i < seen->count; i++) {
    frame_label label = seen->labels[i];
    label.second -= stream->wrong_seconds[label.thread_id];
    int64_t index = frames_between(stream, start, label);
    bool near = llabs(index) <= seen->count && label.number < stream->frames_per_second;
    present[label.thread_id] |= label.valid || near;
    bool starts_thread = seen->first[label.thread_id] == i &&
                         llabs(index) / stream->frames_per_second <= MOST_GAP_SECONDS;
    if (label.valid && (near || starts_thread)) earliest = min64(earliest, index);
  }
  self->threads = 0;
  for (int id = 0; id < MOST_THREADS; id++)
    stream->thread_of_id[id] = (int16_t)(present[id] ? self->threads++ : -1);
  stream->first_second = start.second;
  stream->first_number = start.number + earliest - seen->leading_invalid / self->threads;
  set_start(self, RYLE_OK, time_of_frame(self, stream->first_second, stream->first_number));
}

static ryle_status study_head(source *self, head *seen) {
  TRY(read_head(self, seen));
  find_first_frames(seen);
  int reference = reference_thread(seen);
  TRY(find_rate(self, seen, reference));
  correct_clocks(self, seen, reference);
  find_threads_and_start(self, seen, reference);
  return RYLE_OK;
}

ryle_status open_frames(source *self, const frame_stream *format) {
  int64_t payload_bits = 8 * (format->frame_bytes - format->header_bytes);
  if (self->rows > 1) return FAIL(RYLE_INVALID, "--axes must start with time in this format");
  if (payload_bits % self->granule_bits)
    return FAIL(self->config->axes ? RYLE_INVALID : RYLE_BAD_DATA,
                "a frame's %" PRId64 " bits are no whole number of samples of %" PRId64 " bits",
                payload_bits, self->granule_bits);
  frame_stream *stream = self->frames = malloc(sizeof *stream);
  if (!stream) return OUT_OF_MEMORY();
  *stream = *format;
  stream->frame_times = self->grain = payload_bits / self->granule_bits * self->granule_times;
  stream->depth = max64(LEAST_DEPTH, min64(MOST_DEPTH, REORDER_BYTES / stream->frame_bytes));
  self->thread_axis = self->config->threads;
  head seen = {.labels = calloc(stream->depth, sizeof(frame_label))};
  ryle_status status = seen.labels ? study_head(self, &seen) : OUT_OF_MEMORY();
  free(seen.labels);
  return status;
}

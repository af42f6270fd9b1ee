#include "formats/readers/side_by_side.h"

#include <math.h>

static const char *name_of(const source *one) { return input_name(one->input, 0); }

static bool same_layout(const source *a, const source *b) {
  bool same =
      a->layout.rank == b->layout.rank && a->threads == b->threads && a->stations == b->stations;
  for (int i = 0; same && i < a->layout.rank; i++)
    same = a->layout.dimensions[i].axis == b->layout.dimensions[i].axis &&
           a->layout.dimensions[i].length == b->layout.dimensions[i].length;
  return same && (a->threads == 1 || a->thread_axis == b->thread_axis);
}

static const char *difference(const source *a, const source *b) {
  if (a->coding.type != b->coding.type || a->coding.encoding != b->coding.encoding ||
      a->coding.order != b->coding.order || a->wide != b->wide || a->scale != b->scale)
    return "sample type";
  if (!same_layout(a, b)) return "shape";
  if (fabs(a->rate - b->rate) > 1e-9 * a->rate) return "rate (`rate` sets one for all)";
  if (a->sideband != b->sideband) return "sideband (`sideband` sets one for all)";
  if (fabs(a->frequency - b->frequency) > 1e-9 * fabs(a->frequency))
    return "frequency (`frequency` sets one for all)";
  return NULL;
}

ryle_status line_up(const source *sources, int64_t count, int64_t *leads, double *fractions) {
  const source *latest = sources;
  int64_t timed = 0;
  for (const source *one = sources; one < sources + count; one++) {
    const char *what = difference(sources, one);
    if (what)
      return FAIL(RYLE_BAD_DATA, "%s and %s cannot lie side by side: they differ in %s",
                  name_of(sources), name_of(one), what);
    timed += one->known & RYLE_FACT_START && one->rate;
    if (ryle_time_difference(one->start, latest->start) > 0) latest = one;
  }
  if (timed && timed < count)
    ryle_warn("only some of the files have a start time, so all are taken to start together");
  for (int64_t i = 0; i < count && timed == count; i++) {
    const source *one = &sources[i];
    double seconds = ryle_time_difference(latest->start, one->start);
    TRY(time_of_seconds(seconds, one->rate, &leads[i]));
    if (leads[i] % one->granule_times)
      return FAIL(RYLE_UNSUPPORTED,
                  "%s starts %" PRId64 " samples before %s, which is no whole number of its groups "
                  "of %" PRId64,
                  name_of(one), leads[i], name_of(latest), one->granule_times);
    fractions[i] = seconds * one->rate - (double)leads[i];
  }
  for (int64_t i = count - 1; i >= 0; i--) {
    fractions[i] -= fractions[0];
    if (fabs(fractions[i]) <= 0.01)
      fractions[i] = 0;
    else
      ryle_warn("%s is %.2f of a sample out of step with %s. Jobs with a filter make up for that, "
                "unless `delays` replaces it",
                name_of(&sources[i]), fabs(fractions[i]), name_of(sources));
  }
  return RYLE_OK;
}

/* A delay also turns the carrier, which a late start does not if a mixer came before the digitiser.
 * A band that is narrow for its frequency had one, so its delay is a whole number of its cycles. */
double delay_of_fraction(const source *one, double fraction) {
  double seconds = fraction / one->rate;
  double width =
      fabs(one->channel_spacing) * (double)max64(1, axis_length(&one->layout, RYLE_CHANNEL));
  double mixer = one->frequency;
  if (!(one->coding.type & RYLE_COMPLEX)) mixer -= one->sideband ? -width / 2 : width / 2;
  return mixer > 16 * width ? round(seconds * mixer) / mixer : seconds;
}

void warn_of_unshared_times(const source *sources, const int64_t *leads, int64_t count,
                            int64_t shared_times) {
  int64_t most = 0, worst = 0;
  for (int64_t i = 0; i < count; i++) {
    int64_t unshared = max64(leads[i], sources[i].length - shared_times);
    if (unshared > most) worst = i;
    most = max64(most, unshared);
  }
  if (most)
    ryle_warn("only the time that all files share is read, which leaves out up to %" PRId64
              " samples (of %s)",
              most, name_of(&sources[worst]));
}

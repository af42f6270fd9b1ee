/* The highest rate at which a bare recvmmsg loop, and Ryle's reader, lose no packet on loopback.
 *
 * A thread sends for a second at each rate of a search. Its own speed is the limit, and is printed
 * with the results. */
#include "capture.h"
#include "core/clock.h"

#include <math.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BATCH = 64, STEPS = 6, KERNEL_BUFFER_BYTES = 64 << 20 };
static const double TRIAL_SECONDS = 1;

typedef struct {
  struct sockaddr_in target;
  double rate, achieved; /* Gb/s; a rate of 0 is unpaced */
  int64_t count;
  atomic_bool listening;
} trial;

typedef struct {
  uint8_t packets[BATCH][PACKET_BYTES];
  struct iovec pieces[BATCH];
  struct mmsghdr messages[BATCH];
} batch;

static void link_batch(batch *all) {
  for (int i = 0; i < BATCH; i++) {
    all->pieces[i] = (struct iovec){all->packets[i], PACKET_BYTES};
    all->messages[i].msg_hdr = (struct msghdr){.msg_iov = &all->pieces[i], .msg_iovlen = 1};
  }
}

static void *send_packets(void *context) {
  trial *test = context;
  static batch out;
  link_batch(&out);
  int sender = socket(AF_INET, SOCK_DGRAM, 0);
  if (sender < 0 || connect(sender, (struct sockaddr *)&test->target, sizeof test->target))
    return NULL;
  while (!test->listening) sleep_seconds(1e-3);
  double start = clock_seconds();
  for (int64_t done = 0; done < test->count; done += BATCH) {
    for (int i = 0; i < BATCH; i++) write_header(out.packets[i], done + i);
    double early = test->rate ? start + gigabits(done) / test->rate - clock_seconds() : 0;
    if (early > 0) sleep_seconds(early);
    sendmmsg(sender, out.messages, BATCH, 0);
  }
  test->achieved = gigabits(test->count) / (clock_seconds() - start);
  close(sender);
  return NULL;
}

/* With the kernel buffer that Ryle asks for. */
static ryle_status receive_bare(trial *test, int64_t *received) {
  static batch in;
  link_batch(&in);
  int receiver = socket(AF_INET, SOCK_DGRAM, 0), bytes = KERNEL_BUFFER_BYTES;
  if (receiver < 0 || bind(receiver, (struct sockaddr *)&test->target, sizeof test->target))
    return FAIL(RYLE_IO_FAILED, "cannot listen");
  if (setsockopt(receiver, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof bytes))
    setsockopt(receiver, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes);
  setsockopt(receiver, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = 200000},
             sizeof(struct timeval));
  test->listening = true;
  for (int count = 0; count >= 0 && (*received += count) < test->count;)
    count = recvmmsg(receiver, in.messages, BATCH, MSG_WAITFORONE, NULL);
  close(receiver);
  return RYLE_OK;
}

static bool note_listening(void *context, const ryle_packet_counters *counters) {
  ((trial *)context)->listening = true;
  return true;
}

static ryle_status receive_with_ryle(trial *test, int64_t *received) {
  char address[32];
  snprintf(address, sizeof address, "udp://:%d", ntohs(test->target.sin_port));
  return read_packets(address, (ryle_packet_config){.monitor = note_listening, .context = test},
                      test->count, received);
}

typedef ryle_status receiver(trial *test, int64_t *received);

static ryle_status run_trial(receiver *receive, trial *test, bool *lossless) {
  struct sockaddr_in *target = &test->target;
  *target = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  int probe = socket(AF_INET, SOCK_DGRAM, 0);
  pthread_t sender;
  if (probe < 0 || bind(probe, (struct sockaddr *)target, sizeof *target) ||
      getsockname(probe, (struct sockaddr *)target, &(socklen_t){sizeof *target}) || close(probe) ||
      pthread_create(&sender, NULL, send_packets, test))
    return FAIL(RYLE_IO_FAILED, "cannot start the sender");
  int64_t received = 0;
  ryle_status status = receive(test, &received);
  if (status) test->count = 0;
  test->listening = true;
  pthread_join(sender, NULL);
  *lossless = received == test->count;
  return status;
}

static ryle_status search(receiver *receive, const char *name, double *best) {
  double low = 0, high = 0, rate = 0, expected = 20;
  *best = 0;
  for (int step = 0; step < STEPS; step++) {
    trial test = {.rate = rate,
                  .count = BATCH * (int64_t)ceil(expected * TRIAL_SECONDS / gigabits(BATCH))};
    bool lossless;
    TRY(run_trial(receive, &test, &lossless));
    printf("%-5s %6.2f Gb/s%s: %s\n", name, test.achieved, rate ? "" : ", unpaced",
           lossless ? "no loss" : "loss");
    if (lossless) *best = fmax(*best, test.achieved);
    if (lossless && !rate) break;
    *(lossless ? &low : &high) = test.achieved;
    expected = rate = (low + high) / 2;
  }
  return RYLE_OK;
}

int main(void) {
  double bare, ryle;
  if (search(receive_bare, "bare", &bare) || search(receive_with_ryle, "ryle", &ryle)) {
    fprintf(stderr, "%s\n", ryle_error());
    return 1;
  }
  printf("without loss: bare %.2f Gb/s, Ryle %.2f Gb/s, or %.0f%%\n", bare, ryle,
         100 * ryle / bare);
  return 0;
}

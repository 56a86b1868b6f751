/* Usage: latency MODEL. Prints the median and 99th percentile of one call, in seconds. */
#include <nearmean/nearmean.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kRows = 256, kCalls = 16, kSamples = 20000 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(int argc, char** argv) {
  static double samples[kSamples];
  nearmean_model* model = NULL;
  if (argc != 2 || nearmean_load_file(argv[1], &model, NULL) != NEARMEAN_OK) return 1;
  const size_t d = nearmean_n_features(model);
  const int mixed = nearmean_feature_is_categorical(model, d - 1);
  float* numbers = malloc(kRows * d * sizeof *numbers);
  nearmean_value* values = malloc(kRows * d * sizeof *values);
  for (size_t i = 0; i < kRows * d; ++i) {
    /* As in workloads.customers: four numbers, four texts, two booleans. */
    const size_t j = i % d;
    numbers[i] = (float)rand() / (float)RAND_MAX - 0.5F;
    values[i] = (nearmean_value){j < 4   ? NEARMEAN_NUMBER
                                 : j < 8 ? NEARMEAN_TEXT
                                         : NEARMEAN_INTEGER,
                                 numbers[i], rand() % 2, rand() % 2 ? "level 0" : "level 1"};
  }
  /* Reading the clock costs as much as a call, so a sample is the mean of a few calls. */
  for (size_t sample = 0, row = 0; sample < kSamples; ++sample) {
    const double start = now();
    for (int call = 0; call < kCalls; ++call, row = (row + 1) % kRows) {
      int32_t label = 0;
      if (mixed ? nearmean_predict_values(model, values + row * d, 1, d, &label, NULL, NULL)
                : nearmean_predict_f32(model, numbers + row * d, 1, d, &label, NULL, NULL)) {
        return 1;
      }
    }
    samples[sample] = (now() - start) / kCalls;
  }
  qsort(samples, kSamples, sizeof *samples, ascending);
  printf("%g %g\n", samples[kSamples / 2], samples[kSamples * 99 / 100]);
  return 0;
}

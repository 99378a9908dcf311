//go:build capi

// The functions of liftcrf.h. A forked child lacks the threads of Go's runtime and would hang in it, so C checks first.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"

static int forked;

#ifndef _WIN32
#include <pthread.h>

static void note_fork(void) { forked = 1; }

__attribute__((constructor)) static void watch_for_forks(void) { pthread_atfork(NULL, NULL, note_fork); }
#endif

static liftcrf_result after_fork = {
    .status = LIFTCRF_FORKED,
    .error = "liftcrf cannot run in a process that was forked after liftcrf was loaded",
    .warnings = "",
};

liftcrf_result *liftcrf_solve(const liftcrf_array *arrays, size_t count, const char *settings, const volatile int *stop) {
  return forked ? &after_fork : liftcrfGoSolve((liftcrf_array *)arrays, count, (char *)settings, (int *)stop);
}

const char *liftcrf_version(void) { return forked ? "" : liftcrfGoVersion(); }

liftcrf_result *liftcrf_set_threads(int threads) { return forked ? &after_fork : liftcrfGoSetThreads(threads); }

liftcrf_result *liftcrf_open(const char *name, const char *settings, liftcrf_model *model) {
  return liftcrf_open_calibrated(name, settings, NULL, 0, model);
}

liftcrf_result *liftcrf_open_calibrated(const char *name, const char *settings, const liftcrf_array *calibration, size_t count,
                                        liftcrf_model *model) {
  if (model) *model = 0;
  return forked ? &after_fork : liftcrfGoOpen((char *)name, (char *)settings, (liftcrf_array *)calibration, count, model);
}

void liftcrf_close(liftcrf_model model) {
  if (!forked) liftcrfGoClose(model);
}

liftcrf_result *liftcrf_predict(liftcrf_model model, const liftcrf_image *left, const liftcrf_image *right, const liftcrf_array *hints,
                                const volatile int *stop) {
  return forked ? &after_fork : liftcrfGoPredict(model, (liftcrf_image *)left, (liftcrf_image *)right, (liftcrf_array *)hints, (int *)stop);
}

liftcrf_result *liftcrf_read_map(const char *path, const char *settings) {
  return forked ? &after_fork : liftcrfGoReadMap((char *)path, (char *)settings);
}

liftcrf_result *liftcrf_write_map(const char *path, const liftcrf_array *map) {
  return forked ? &after_fork : liftcrfGoWriteMap((char *)path, (liftcrf_array *)map);
}

liftcrf_result *liftcrf_score(const liftcrf_array *estimate, const liftcrf_array *truth, const char *settings) {
  return forked ? &after_fork : liftcrfGoScore((liftcrf_array *)estimate, (liftcrf_array *)truth, (char *)settings);
}

liftcrf_result *liftcrf_hinge(const liftcrf_array *arrays, size_t batch, size_t count, const char *settings, const char *state,
                              const volatile int *stop) {
  return forked ? &after_fork : liftcrfGoHinge((liftcrf_array *)arrays, batch, count, (char *)settings, (char *)state, (int *)stop);
}

// This one is not in the header. It serves the Python package of the same version, with the calls in python.go.
liftcrf_result *liftcrf_python(const char *name, const liftcrf_array *arrays, size_t count, const char *request, const volatile int *stop) {
  return forked ? &after_fork : liftcrfGoPython((char *)name, (liftcrf_array *)arrays, count, (char *)request, (int *)stop);
}

const liftcrf_array *liftcrf_find(const liftcrf_result *result, const char *name) {
  for (size_t k = 0; result && name && k < result->count; k++) {
    if (strcmp(result->arrays[k].name, name) == 0) return &result->arrays[k];
  }
  return NULL;
}

double liftcrf_number(const liftcrf_result *result, const char *name) {
  const liftcrf_array *array = liftcrf_find(result, name);
  return array && array->axes == 0 ? *(const double *)array->data : NAN;
}

void liftcrf_free(liftcrf_result *result) {
  if (!result || result == &after_fork) return;
  if (!forked) liftcrfGoUnpin(result);
  for (size_t k = 0; k < result->count; k++) {
    free((void *)result->arrays[k].name);
    free((void *)result->arrays[k].type);
  }
  free((void *)result->arrays);
  free((void *)result->error);
  free((void *)result->warnings);
  free(result);
}

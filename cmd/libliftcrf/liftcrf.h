/* liftcrf's C interface: solve a CRF, predict a stereo pair, and train through a lift schedule.
 *
 * Each call returns a result, which is never NULL and which the caller passes to liftcrf_free. A call neither
 * changes its arguments nor keeps them. Any thread may call any function.
 *
 * "settings" holds a KEY=VALUE on each line, with the keys of the command's flags, or is NULL for the defaults.
 * "stop" may be NULL. If another thread or a signal handler makes *stop other than 0, the call soon ends with LIFTCRF_STOPPED.
 *
 * The library holds Go's runtime. It cannot be unloaded, and does not work in the child of a fork without exec. */
#ifndef LIFTCRF_H
#define LIFTCRF_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Types have NumPy's codes. An input may also have any other code of a real or an integer type. */
#define LIFTCRF_FLOAT32 "f4"
#define LIFTCRF_FLOAT64 "f8"
#define LIFTCRF_INT32 "i4"
#define LIFTCRF_UINT8 "u1"
#define LIFTCRF_TEXT "S" /* in results only: UTF-8 that ends in a 0 */

/* An array is contiguous, and its last axis varies fastest. A number has no axes. */
typedef struct {
  const char *name;
  const char *type;
  const void *data;
  int axes;
  int64_t shape[4];
} liftcrf_array;

typedef enum {
  LIFTCRF_OK,
  LIFTCRF_INVALID,   /* an argument, a setting or a file's content is wrong */
  LIFTCRF_SYSTEM,    /* a file cannot be read or written; system_error holds errno */
  LIFTCRF_TOO_LARGE, /* the work needs more than the setting memory allows */
  LIFTCRF_STOPPED,
  LIFTCRF_FORKED,    /* the process was forked after the library was loaded */
  LIFTCRF_INTERNAL   /* a fault in liftcrf */
} liftcrf_status;

typedef struct {
  liftcrf_status status;
  int system_error;
  const char *error;    /* empty if the status is LIFTCRF_OK */
  const char *warnings; /* for the user to read; each ends in a newline */
  size_t count;
  const liftcrf_array *arrays;
} liftcrf_result;

/* Returns the result's array of that name, or NULL. It lasts as long as the result. */
const liftcrf_array *liftcrf_find(const liftcrf_result *result, const char *name);

/* Returns the result's number of that name, or NaN. */
double liftcrf_number(const liftcrf_result *result, const char *name);

void liftcrf_free(liftcrf_result *result);

/* Returns the release, such as "1.2.0", or "devel". The text must not be freed. */
const char *liftcrf_version(void);

/* Sets the number of threads for all later calls of the process, once those under way have ended. At first there is one for each core.
 * The setting threads of liftcrf_open does the same. */
liftcrf_result *liftcrf_set_threads(int threads);

/* Minimises the CRF in the arrays, which are those of "liftcrf solve". A float32 unary is not copied.
 *
 * settings  solver, iterations, level, pruner, memory, min_marginals
 * arrays    labels (int32), and min_marginals (float32) if they were asked for
 * numbers   energy, lower_bound (-Inf if none is known), seconds, active_ratio, clusters, iterations
 * texts     solver, level, status */
liftcrf_result *liftcrf_solve(const liftcrf_array *arrays, size_t count, const char *settings, const volatile int *stop);

/* A model is a handle, and 0 is none. It predicts one pair at a time, so further calls wait. */
typedef uint64_t liftcrf_model;

/* Opens a built-in model, a model's file or a run's folder. A NULL name is the default model.
 * The settings are those of "liftcrf predict" for inference, cameras and filters, such as labels=192, fast=true,
 * calibration=rig.yaml and min_confidence=0.5. align=false takes each pair as it is, and warn=false gives no warnings. */
liftcrf_result *liftcrf_open(const char *name, const char *settings, liftcrf_model *model);

/* Opens a model with a calibration in memory. The arrays have the names of OpenCV's stereo calibration: K1, D1, K2, D2, R and T
 * for raw cameras, or P1 and P2 for rectified ones. */
liftcrf_result *liftcrf_open_calibrated(const char *name, const char *settings, const liftcrf_array *calibration, size_t count,
                                        liftcrf_model *model);

void liftcrf_close(liftcrf_model model);

/* An image is a file, or pixels in memory. */
typedef struct {
  const char *path;     /* if it is not NULL, the other fields are not used */
  const void *pixels;   /* the top row first */
  const char *channels; /* "grey", "rgb", "rgba", or OpenCV's "bgr" or "bgra" */
  int width, height;
  int bits;             /* of a channel: 8, or 16 in the machine's byte order */
  size_t stride;        /* the bytes from one row to the next; 0 if there are no gaps */
} liftcrf_image;

/* Predicts a pair. "hints" is NULL, or a sparse map as for "liftcrf predict --hints".
 *
 * arrays    image, the rectified left one that the maps belong to (uint8, height x width x 3, RGB);
 *           disparity and confidence (float32, height x width)
 *
 * With a calibration there are also these. Lengths are in metres, with x to the right, y down and z ahead, and NaN where unknown.
 *
 * arrays    depth (float32, height x width); points (float32, height x width x 3); camera, the image's matrix (float64, 3 x 3)
 * numbers   baseline */
liftcrf_result *liftcrf_predict(liftcrf_model model, const liftcrf_image *left, const liftcrf_image *right, const liftcrf_array *hints,
                                const volatile int *stop);

/* A map has the shape (height, width), with NaN where it is unknown. A file's extension gives its format.
 * Reading takes the settings scale and holes, and its result has map (float32). */
liftcrf_result *liftcrf_read_map(const char *path, const char *settings);
liftcrf_result *liftcrf_write_map(const char *path, const liftcrf_array *map);

/* Scores a map as "liftcrf eval" does.
 *
 * settings  pred_scale, pred_holes, truth_scale, truth_holes
 * numbers   pixels, bad1 to bad5, d1, epe, density */
liftcrf_result *liftcrf_score(const liftcrf_array *estimate, const liftcrf_array *truth, const char *settings);

/* Takes one step of a lift schedule, with the structured hinge loss of a batch. Each sample has "count" arrays: a CRF
 * as for liftcrf_solve, and truth in the shape of its labels. All samples have one shape. A batch of 0 takes no step.
 * A sample may also have clusters, in that shape, for the level "clusters", and costs (labels x labels), which makes a label's
 * margin margin.scale times costs[truth][label]. A batch of 0 with the setting loss counts a step that the caller has solved.
 * "state" is NULL at first, and then the last result's. The loss of a sample is
 *
 *   (energy of truth - energy of solution + margin) / known
 *
 * settings  schedule, steps_per_epoch, solver, iterations, rate, decay, memory, latent, loss,
 *           margin.scale, margin.slack, margin.limit, pruning.lambda, pruning.refit
 * arrays    solution, truth, and latent if it was asked for (int32, batch x nodes);
 *           loss, margin, known, clusters, active_ratio and work (float64, batch)
 * numbers   rate, margin_scale and done, for the next step
 * texts     level, for the next step; schedule, in its inline form; state */
liftcrf_result *liftcrf_hinge(const liftcrf_array *arrays, size_t batch, size_t count, const char *settings, const char *state,
                              const volatile int *stop);

#ifdef __cplusplus
}
#endif

#endif

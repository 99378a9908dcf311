/* Finds the depths of a pair of raw frames. With a release's library unpacked in DIR:
 *
 *   cc depth.c $(PKG_CONFIG_PATH=DIR/lib/pkgconfig pkg-config --cflags --libs liftcrf) -o depth
 *   ./depth left.png right.png depth.pfm cam0/sensor.yaml cam1/sensor.yaml
 */
#include <stdio.h>
#include <stdlib.h>

#include <liftcrf.h>

/* Prints a result's warnings, and ends the program if it is an error. */
static liftcrf_result *check(liftcrf_result *result) {
  fputs(result->warnings, stderr);
  if (result->status != LIFTCRF_OK) {
    fprintf(stderr, "%s\n", result->error);
    exit(1);
  }
  return result;
}

int main(int argc, char **argv) {
  char settings[8192];
  if ((argc != 5 && argc != 6) ||
      snprintf(settings, sizeof settings, "calibration=%s\ncalibration_right=%s", argv[4], argc == 6 ? argv[5] : "") >= (int)sizeof settings) {
    fputs("usage: depth LEFT RIGHT OUT.pfm CALIBRATION [CALIBRATION_RIGHT]\n", stderr);
    return 2;
  }
  liftcrf_model model;
  liftcrf_free(check(liftcrf_open(NULL, settings, &model)));
  liftcrf_image left = {.path = argv[1]}, right = {.path = argv[2]};
  liftcrf_result *prediction = check(liftcrf_predict(model, &left, &right, NULL, NULL));

  const liftcrf_array *points = liftcrf_find(prediction, "points");
  int64_t height = points->shape[0], width = points->shape[1];
  const float *centre = (const float *)points->data + 3 * (height / 2 * width + width / 2);
  printf("liftcrf %s: the centre shows a point at (%.2f, %.2f, %.2f) m\n", liftcrf_version(), centre[0], centre[1], centre[2]);
  liftcrf_free(check(liftcrf_write_map(argv[3], liftcrf_find(prediction, "depth"))));

  liftcrf_free(prediction);
  liftcrf_close(model);
  return 0;
}

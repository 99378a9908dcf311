// The kernel convolve multiplies by the patches of an image, a matrix with a row for each output pixel and a column for each tap
// and channel, which is never stored. All channels are whole vectors.
//
//   CONVOLVE:        out[pixel][o] = f(bias[o] + Σ patches[pixel][k] · factor[k][o])
//   FILTER_GRADIENT: out[split][k][o] = Σ patches[pixel][k] · factor[pixel][o], over the split's pixels.
//                    A last column of patches holds ones, and so gives the bias's gradient.
//
// A group makes a tile of TILE_ROWS x TILE_COLUMNS, and each thread 4 x 4 of that. The sum takes TILE_DEPTH terms at a time.
typedef struct {
  int z, y, x;
} Point;

// Along each axis, output p reads the input at (p·stride + origin + tap·dilation) / divisor, where that is a whole number.
typedef struct {
  int out, in, factor, bias;
  Point inSize, outSize, origin;
  int kernelSize, stride, dilation, divisor;
  int channels, taps, outputs;
  int span; // of a split, in pixels
  int biased, activation;
} Convolve;

// A Part is what a row or a column of the patches adds to a place in the input. Its channel is negative if there is no such row or column.
typedef struct {
  int z, y, x, channel;
} Part;
#define BEYOND (-(1 << 28))
#define ONES (1 << 27)

FUNCTION Part pixel_part(Convolve p, int pixel, int end) {
  const int row = pixel / p.outSize.x;
  const Part part = {row / p.outSize.y * p.stride + p.origin.z, row % p.outSize.y * p.stride + p.origin.y,
                     pixel % p.outSize.x * p.stride + p.origin.x, pixel < end ? 0 : BEYOND};
  return part;
}

FUNCTION Part tap_part(Convolve p, int k, int beyond) {
  const int tap = k / p.channels, row = tap / p.kernelSize;
  const Part part = {row / p.kernelSize * p.dilation, row % p.kernelSize * p.dilation, tap % p.kernelSize * p.dilation,
                     tap < p.taps ? k % p.channels : beyond};
  return part;
}

// patch returns four neighbouring columns of one row.
FUNCTION float4 patch(Convolve p, GLOBAL const float *arena, Part a, Part b) {
  int z = a.z + b.z, y = a.y + b.y, x = a.x + b.x;
  const int channel = a.channel + b.channel;
  if (channel == ONES) return FLOAT4(1.f, 0.f, 0.f, 0.f);
  if ((z | y | x | channel) < 0) return ZEROS;
  if (p.divisor > 1) {
    if (z % p.divisor || y % p.divisor || x % p.divisor) return ZEROS;
    z /= p.divisor, y /= p.divisor, x /= p.divisor;
  }
  if (z >= p.inSize.z || y >= p.inSize.y || x >= p.inSize.x) return ZEROS;
  return *(GLOBAL const float4 *)(arena + p.in + ((z * p.inSize.y + y) * p.inSize.x + x) * p.channels + channel);
}

#define ROW_STEP (TILE_ROWS + 4) // against bank conflicts

KERNEL(convolve, CONVOLVE_THREADS) {
  SHARED float4 patches[TILE_DEPTH * ROW_STEP / 4], factors[TILE_DEPTH * TILE_COLUMNS / 4];
  const Convolve p = *OPERANDS(Convolve, FIRST_INSTRUCTION);
  const int forward = FIRST_INSTRUCTION->opcode == CONVOLVE;
  const int pixels = p.outSize.z * p.outSize.y * p.outSize.x, columns = p.taps * p.channels, rows = forward ? pixels : columns + 1;
  const int across = (p.outputs + TILE_COLUMNS - 1) / TILE_COLUMNS, down = (rows + TILE_ROWS - 1) / TILE_ROWS;
  const int split = PIECE / (across * down), top = PIECE / across % down * TILE_ROWS;
  const int first = split * p.span, end = forward ? columns : min(first + p.span, pixels);
  const int major = THREAD / 4, minor = THREAD % 4, output = PIECE % across * TILE_COLUMNS + 4 * minor;

  // A thread fetches four vectors of patches, which share their term of the sum, and one of the factor.
  Part own[4];
  float4 sums[4], fetched[4], factor;
#pragma unroll
  for (int j = 0; j < 4; j++) {
    own[j] = forward ? pixel_part(p, top + major + 16 * j, pixels) : tap_part(p, top + 4 * minor + 16 * j, ONES);
    sums[j] = ZEROS;
  }
  for (int term = first; term < end + TILE_DEPTH; term += TILE_DEPTH) { // terms are fetched while those before are multiplied
    const Part shared = forward ? tap_part(p, term + 4 * minor, BEYOND) : pixel_part(p, term + major, end);
#pragma unroll
    for (int j = 0; j < 4; j++) fetched[j] = patch(p, arena, own[j], shared);
    factor = term + major < end && output < p.outputs ? *VECTORS_AT(p.factor + (term + major) * p.outputs + output) : ZEROS;
    if (term > first) {
#pragma unroll
      for (int k = 0; k < TILE_DEPTH; k++) {
        const float4 a = patches[k * ROW_STEP / 4 + major], b = factors[k * TILE_COLUMNS / 4 + minor];
        sums[0] = fma4(a.x, b, sums[0]);
        sums[1] = fma4(a.y, b, sums[1]);
        sums[2] = fma4(a.z, b, sums[2]);
        sums[3] = fma4(a.w, b, sums[3]);
      }
    }
    BARRIER;
#pragma unroll
    for (int j = 0; j < 4; j++) {
      const int step = forward ? ROW_STEP : 1;
      LOCAL float *to = (LOCAL float *)patches + 16 * j + (forward ? 4 * minor * ROW_STEP + major : major * ROW_STEP + 4 * minor);
      to[0] = fetched[j].x, to[step] = fetched[j].y, to[2 * step] = fetched[j].z, to[3 * step] = fetched[j].w;
    }
    factors[THREAD] = factor;
    BARRIER;
  }
  if (output >= p.outputs) return;
  const float4 bias = p.biased ? *VECTORS_AT(p.bias + output) : ZEROS;
#pragma unroll
  for (int j = 0; j < 4; j++) {
    const int row = top + 4 * major + j, f = p.activation;
    const float4 v = fma4(1.f, bias, sums[j]);
    if (row < rows)
      *VECTORS_AT(p.out + (split * rows + row) * p.outputs + output) = FLOAT4(activated(f, v.x), activated(f, v.y), activated(f, v.z), activated(f, v.w));
  }
}

// The kernel rows takes a list of instructions. A group computes one piece of each, which is usually a row of an image.
// An item is one number of the output, unless a function says otherwise.
#define PIECE_OF_WORK GLOBAL const Instruction *instruction, GLOBAL float *state, GLOBAL float *arena, int first, int end
#define EACH_ITEM(i) for (int i = first; i < end; i += ROW_THREADS)

// An Axis takes an array as [outer][size][inner].
typedef struct {
  int size, inner;
} Axis;

FUNCTION int position(Axis a, int i) { return i / a.inner % a.size; }

// line returns the index of position 0 on the line of i, in an array whose axis has another size.
FUNCTION int line(Axis a, int i, int size) { return i / (a.size * a.inner) * size * a.inner + i % a.inner; }

typedef struct {
  int out, x, y;
  Axis repeated; // along which y has size 1
  float a, b;
} Map;

FUNCTION float mapped(int opcode, float x, float y, float a, float b) {
  switch (opcode) {
  case AFFINE: return fma(a, x, b);
  case CLAMP: return clamped(x, a, b);
  case INSIDE: return a < x && x < b ? 1.f : 0.f;
  case EXP: return exp(clamped(x, -30.f, 80.f));
  case LOG: return log(x + a);
  case RECIPROCAL: return 1.f / (x + a);
  case INVERSE_ROOT: return 1.f / sqrt(x + a);
  case RELU_SLOPE: return x > 0.f ? y : 0.f;
  case TANH_SLOPE: return y * (1.f - x * x);
  case PLUS: return x + y;
  case MINUS: return x - y;
  case TIMES: return x * y;
  }
  return activated(opcode, x);
}

FUNCTION void map(PIECE_OF_WORK) {
  const Map p = *OPERANDS(Map, instruction);
  EACH_ITEM(i) {
    const float y = AT(p.y)[p.repeated.size == 1 ? i : line(p.repeated, i, 1)];
    AT(p.out)[i] = mapped(instruction->opcode, AT(p.x)[i], y, p.a, p.b);
  }
}

// A Resample is followed by a Blend for each position, and then by their weights.
typedef struct {
  int out, x;
  Axis axis;
  int from; // the size of x's axis
} Resample;

typedef struct {
  int first, count, weights;
} Blend;

FUNCTION void resample(PIECE_OF_WORK) {
  const Resample p = *OPERANDS(Resample, instruction);
  GLOBAL const Blend *blends = (GLOBAL const Blend *)(OPERANDS(Resample, instruction) + 1);
  GLOBAL const float *weights = (GLOBAL const float *)(blends + p.axis.size);
  EACH_ITEM(i) {
    const Blend b = blends[position(p.axis, i)];
    GLOBAL const float *x = AT(p.x) + line(p.axis, i, p.from);
    float sum = 0.f;
    for (int k = 0; k < b.count; k++) sum = fma(weights[b.weights + k], x[(b.first + k) * p.axis.inner], sum);
    AT(p.out)[i] = sum;
  }
}

// The operands of join are the output, the parts, the output's Axis, and each part's size along it. Its length tells how many there are.
FUNCTION void join(PIECE_OF_WORK) {
  GLOBAL const int *out = OPERANDS(int, instruction), *parts = out + 1;
  const int count = (instruction->length - (int)((sizeof(Instruction) + sizeof(Axis)) / sizeof(int)) - 1) / 2;
  const Axis axis = *(GLOBAL const Axis *)(parts + count);
  GLOBAL const int *sizes = (GLOBAL const int *)((GLOBAL const Axis *)(parts + count) + 1);
  EACH_ITEM(i) {
    int part = 0, j = position(axis, i);
    while (j >= sizes[part]) j -= sizes[part++];
    AT(*out)[i] = AT(parts[part])[line(axis, i, sizes[part]) + j * axis.inner];
  }
}

typedef struct {
  int out, x;
  Axis middle;  // of the output's three axes
  int steps[3]; // in x, for each of them
} Permute;

FUNCTION void permute(PIECE_OF_WORK) {
  const Permute p = *OPERANDS(Permute, instruction);
  EACH_ITEM(i) {
    const int outer = i / (p.middle.size * p.middle.inner);
    AT(p.out)[i] = AT(p.x)[outer * p.steps[0] + position(p.middle, i) * p.steps[1] + i % p.middle.inner * p.steps[2]];
  }
}

typedef struct {
  int out;
  Axis axis;
  int first;
} Count;

FUNCTION void count(PIECE_OF_WORK) {
  const Count p = *OPERANDS(Count, instruction);
  EACH_ITEM(i) AT(p.out)[i] = (float)(p.first + position(p.axis, i));
}

typedef struct {
  int greatest, places, x;
  Axis axis;
  int from;
} Top;

// An item of top is a line. Each round finds the greatest number that comes after the last in falling order.
FUNCTION void top(PIECE_OF_WORK) {
  const Top p = *OPERANDS(Top, instruction);
  const Axis lines = {1, p.axis.inner};
  EACH_ITEM(i) {
    GLOBAL const float *x = AT(p.x) + line(lines, i, p.from);
    float bound = 0.f;
    int last = 0;
    for (int k = 0; k < p.axis.size; k++) {
      float greatest = x[0];
      int place = -1;
      for (int j = 0; j < p.from; j++) {
        const float v = x[j * lines.inner];
        if ((k == 0 || v < bound || (v == bound && j > last)) && (place < 0 || v > greatest)) greatest = v, place = j;
      }
      bound = greatest, last = max(place, 0);
      const int at = line(lines, i, p.axis.size) + k * lines.inner;
      AT(p.greatest)[at] = greatest;
      INTEGERS_AT(p.places)[at] = last;
    }
  }
}

typedef struct {
  int out, x, places;
  Axis axis;
  int from;
} Take;

FUNCTION void take(PIECE_OF_WORK) {
  const Take p = *OPERANDS(Take, instruction);
  EACH_ITEM(i) AT(p.out)[i] = AT(p.x)[line(p.axis, i, p.from) + INTEGERS_AT(p.places)[i] * p.axis.inner];
}

// put is the gradient of take.
FUNCTION void put(PIECE_OF_WORK) {
  const Take p = *OPERANDS(Take, instruction);
  EACH_ITEM(i) {
    const int own = position(p.axis, i);
    float sum = 0.f;
    for (int k = 0, at = line(p.axis, i, p.from); k < p.from; k++, at += p.axis.inner)
      if (INTEGERS_AT(p.places)[at] == own) sum += AT(p.x)[at];
    AT(p.out)[i] = sum;
  }
}

typedef struct {
  int out, values, labels, wanted;
  int height, count, width, entries;
  float stencil[9];
} Lookup;

FUNCTION void lookup(PIECE_OF_WORK) {
  const Lookup p = *OPERANDS(Lookup, instruction);
  EACH_ITEM(i) {
    const float wanted = AT(p.wanted)[i];
    float total = 0.f;
    for (int tap = 0; tap < 9; tap++) {
      const float weight = OPERANDS(Lookup, instruction)->stencil[tap];
      if (weight == 0.f) continue;
      const int y = i / (p.count * p.width) + tap / 3 - 1, x = i % p.width + tap % 3 - 1;
      if (y < 0 || y >= p.height || x < 0 || x >= p.width) continue;
      float sum = 0.f;
      for (int k = 0, at = y * p.entries * p.width + x; k < p.entries; k++, at += p.width) {
        const float apart = fabs(AT(p.labels)[at] - wanted);
        if (apart < 1.f) sum = fma(AT(p.values)[at], 1.f - apart, sum);
      }
      total = fma(weight, sum, total);
    }
    AT(p.out)[i] = total;
  }
}

// A Correlate has scores as planes, and features with whole vectors of channels. It writes one of the three from the other two.
typedef struct {
  int scores, left, right, labels;
  int pruned, count, width, rightWidth, vectors, outside;
} Correlate;

// partner returns the right pixel that the kth label of a left one stands for, or -1.
FUNCTION int partner(Correlate p, GLOBAL const float *labels, int y, int k, int x) {
  const int label = p.pruned ? (int)clamped(labels[(y * p.count + k) * p.width + x], -1e9f, 1e9f) : k;
  const int column = x + p.rightWidth - p.width - label;
  return column < p.outside || column >= p.rightWidth ? -1 : y * p.rightWidth + column;
}

FUNCTION void correlate(PIECE_OF_WORK) {
  const Correlate p = *OPERANDS(Correlate, instruction);
  EACH_ITEM(i) {
    const int y = i / (p.count * p.width), x = i % p.width, other = partner(p, AT(p.labels), y, i / p.width % p.count, x);
    float sum = 0.f;
    for (int c = 0; other >= 0 && c < p.vectors; c++) {
      const float4 a = VECTORS_AT(p.left)[(y * p.width + x) * p.vectors + c], b = VECTORS_AT(p.right)[other * p.vectors + c];
      sum = fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, sum))));
    }
    AT(p.scores)[i] = sum;
  }
}

// turned returns the operands of a gradient, whose output comes first, and then the scores' gradient and the other image's features.
FUNCTION Correlate turned(Correlate p, int leftIsOutput) {
  const int out = p.scores, other = p.right;
  p.scores = p.left;
  p.left = leftIsOutput ? out : other;
  p.right = leftIsOutput ? other : out;
  return p;
}

// An item of these two gradients is a vector.
FUNCTION void correlate_left(PIECE_OF_WORK) {
  const Correlate p = turned(*OPERANDS(Correlate, instruction), 1);
  EACH_ITEM(i) {
    const int y = i / (p.width * p.vectors), x = i / p.vectors % p.width, c = i % p.vectors;
    float4 sum = ZEROS;
    for (int k = 0; k < p.count; k++) {
      const int other = partner(p, AT(p.labels), y, k, x);
      if (other >= 0) sum = fma4(AT(p.scores)[(y * p.count + k) * p.width + x], VECTORS_AT(p.right)[other * p.vectors + c], sum);
    }
    VECTORS_AT(p.left)[i] = sum;
  }
}

FUNCTION void correlate_right(PIECE_OF_WORK) {
  const Correlate p = turned(*OPERANDS(Correlate, instruction), 0);
  EACH_ITEM(i) {
    const int own = i / p.vectors, y = own / p.rightWidth, c = i % p.vectors;
    float4 sum = ZEROS;
    for (int k = 0; k < p.count; k++) {
      const int only = own % p.rightWidth + p.width - p.rightWidth + k; // with pruned labels, any left pixel may name this one
      for (int x = p.pruned ? 0 : max(only, 0); x < (p.pruned ? p.width : min(only + 1, p.width)); x++)
        if (partner(p, AT(p.labels), y, k, x) == own)
          sum = fma4(AT(p.scores)[(y * p.count + k) * p.width + x], VECTORS_AT(p.left)[(y * p.width + x) * p.vectors + c], sum);
    }
    VECTORS_AT(p.right)[i] = sum;
  }
}

// A Moments turns a parameter's gradient into the direction of a step, and zeroes it.
typedef struct {
  int direction, moments, gradient, unbias;
  int order; // moments for each weight
  float first, second, epsilon;
} Moments;

FUNCTION float flushed(float x) { return fabs(x) < 0x1p-103f ? 0.f : x; }

FUNCTION void moments(PIECE_OF_WORK) {
  const Moments p = *OPERANDS(Moments, instruction);
  EACH_ITEM(i) {
    GLOBAL float *m = AT(p.moments) + p.order * i;
    const float g = AT(p.gradient)[i];
    AT(p.gradient)[i] = 0.f;
    if (instruction->opcode == ADAM) {
      m[0] = flushed(p.first * m[0] + (1.f - p.first) * g);
      m[1] = flushed(p.second * m[1] + (1.f - p.second) * g * g);
      AT(p.direction)[i] = m[0] / (sqrt(m[1]) * *AT(p.unbias) + p.epsilon);
    } else {
      m[0] = flushed(p.first * m[0] + g);
      AT(p.direction)[i] = instruction->opcode == NESTEROV ? g + p.first * m[0] : m[0];
    }
  }
}

// PoCL cannot compile a loop with a barrier around this switch, unless the switch stays a function.
#define PASS_ON instruction, state, arena, first, end
SEPARATE void perform(PIECE_OF_WORK) {
  switch (instruction->opcode) {
  case RESAMPLE: resample(PASS_ON); break;
  case JOIN: join(PASS_ON); break;
  case PERMUTE: permute(PASS_ON); break;
  case COUNT: count(PASS_ON); break;
  case TOP: top(PASS_ON); break;
  case TAKE: take(PASS_ON); break;
  case PUT: put(PASS_ON); break;
  case LOOKUP: lookup(PASS_ON); break;
  case CORRELATE: correlate(PASS_ON); break;
  case CORRELATE_LEFT: correlate_left(PASS_ON); break;
  case CORRELATE_RIGHT: correlate_right(PASS_ON); break;
  case ADAM:
  case MOMENTUM:
  case NESTEROV: moments(PASS_ON); break;
  default: map(PASS_ON);
  }
}

KERNEL(rows, ROW_THREADS) {
  const int piece = PIECE;
  GLOBAL const Instruction *next = FIRST_INSTRUCTION;
  while (next->opcode != END) {
    perform(next, state, arena, piece * next->items + THREAD, (piece + 1) * next->items);
    next = (GLOBAL const Instruction *)((GLOBAL const int *)next + next->length);
    BARRIER;
  }
}

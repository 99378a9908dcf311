// These kernels pass messages along the rows or the columns of a CRF, in one direction. The threads of a chain share its labels,
// and a group takes as many chains as it has threads for. The numbers of two nodes lie in local memory, and are used in turn.
typedef struct {
  int pruned, height, count, width, across, direction;
} Chains;

// A Lane is a thread's share.
typedef struct {
  int active, chain, nodes;
  int first, step; // among the labels
  int base;        // of its chain in local memory
} Lane;

FUNCTION Lane lane_of(Chains c, int piece) {
  const int threads = min(c.count, CHAIN_THREADS), chains = CHAIN_THREADS / threads, slot = THREAD / threads, chain = piece * chains + slot;
  const Lane lane = {slot < chains && chain < (c.across ? c.height : c.width), chain, c.across ? c.width : c.height,
                     THREAD % threads, threads, slot * c.count};
  return lane;
}

// first_plane returns a node's index in the first of so many planes.
FUNCTION int first_plane(Chains c, Lane lane, int node, int planes) {
  return c.across ? lane.chain * planes * c.width + node : node * planes * c.width + lane.chain;
}

// jump returns the rise from the jth label of one node to the lth of the next, as the edge between them counts it.
FUNCTION float jump(Chains c, GLOBAL const float *labels, int from, int j, int to, int l) {
  return c.direction * (c.pruned ? labels[to + l * c.width] - labels[from + j * c.width] : (float)(l - j));
}

// reach returns the longest jump that may cost less than the cap.
FUNCTION int reach(Chains c, float slope, float cap) { return c.pruned ? c.count : (int)fmax(fmin(cap / slope + 1.f, (float)c.count), 0.f); }

// A source is the label that a message comes from, plus MOST_LABELS times the best label there. It is CAPPED if the cap is cheaper.
#define CAPPED (-1)

typedef struct {
  int messages, sources, unaries, costs, labels;
  Chains chains;
} Send;

// message(l) = min(cap, min over j of (belief(j) + cost of the jump from j to l) - min over j of belief(j))
KERNEL(send, CHAIN_THREADS) {
  SHARED float beliefs[2 * MOST_LABELS];
  const Send p = *OPERANDS(Send, FIRST_INSTRUCTION);
  const Chains c = p.chains;
  const Lane lane = lane_of(c, PIECE);
  for (int step = 0; step < lane.nodes; step++) {
    const int node = c.direction > 0 ? step : lane.nodes - 1 - step, before = node - c.direction;
    const int to = first_plane(c, lane, node, c.count), from = first_plane(c, lane, before, c.count);
    LOCAL float *own = beliefs + step % 2 * MOST_LABELS + lane.base, *last = beliefs + (step + 1) % 2 * MOST_LABELS + lane.base;
    float rise = 0.f, fall = 0.f, cap = 0.f, least = 0.f;
    int best = 0;
    if (lane.active && step > 0) {
      GLOBAL const float *costs = AT(p.costs) + first_plane(c, lane, max(node, before), 3);
      rise = costs[0], fall = costs[c.width], cap = costs[2 * c.width], least = last[0];
      for (int j = 1; j < c.count; j++)
        if (last[j] < least) best = j, least = last[j];
    }
    const int below = reach(c, c.direction > 0 ? rise : fall, cap), above = reach(c, c.direction > 0 ? fall : rise, cap);
    for (int l = lane.first; lane.active && l < c.count; l += lane.step) {
      float cheapest = 3e38f;
      int source = 0;
      for (int j = max(l - below, 0); step > 0 && j < min(l + above + 1, c.count); j++) {
        const float up = jump(c, AT(p.labels), from, j, to, l), cost = last[j] + fmax(rise * up, -fall * up);
        if (cost < cheapest) cheapest = cost, source = j;
      }
      const int at = to + l * c.width, capped = !(cheapest - least < cap);
      const float message = capped ? cap : cheapest - least;
      AT(p.messages)[at] = message;
      INTEGERS_AT(p.sources)[at] = capped ? CAPPED : source + MOST_LABELS * best;
      own[l] = AT(p.unaries)[at] + message;
    }
    BARRIER;
  }
}

typedef struct {
  int dUnaries, dCosts, dMessages, sources, labels;
  Chains chains;
} SendBack;

// send_back takes the gradient of the messages back to their sources, from the last node to the first.
KERNEL(send_back, CHAIN_THREADS) {
  SHARED float gradients[2 * MOST_LABELS];
  SHARED int sources[2 * MOST_LABELS];
  const SendBack p = *OPERANDS(SendBack, FIRST_INSTRUCTION);
  const Chains c = p.chains;
  const Lane lane = lane_of(c, PIECE);
  for (int step = 0; step < lane.nodes; step++) {
    const int node = c.direction > 0 ? lane.nodes - 1 - step : step, after = node + c.direction;
    const int from = first_plane(c, lane, node, c.count), to = first_plane(c, lane, after, c.count);
    const int own = step % 2 * MOST_LABELS + lane.base, last = (step + 1) % 2 * MOST_LABELS + lane.base, received = step > 0 ? c.count : 0;
    for (int j = lane.first; lane.active && j < c.count; j += lane.step) {
      float carried = 0.f;
      for (int l = 0; l < received; l++) {
        const int source = sources[last + l];
        if (source != CAPPED) carried += gradients[last + l] * (float)((source % MOST_LABELS == j) - (source / MOST_LABELS == j));
      }
      const int at = from + j * c.width;
      AT(p.dUnaries)[at] = carried;
      gradients[own + j] = AT(p.dMessages)[at] + carried;
      sources[own + j] = INTEGERS_AT(p.sources)[at];
    }
    if (lane.active && lane.first == 0) { // the first step has no edge, and writes the zeros of node 0
      float rise = 0.f, fall = 0.f, cap = 0.f;
      for (int l = 0; l < received; l++) {
        const int source = sources[last + l];
        const float gradient = gradients[last + l], up = source == CAPPED ? 0.f : jump(c, AT(p.labels), from, source % MOST_LABELS, to, l);
        rise = fma(gradient, fmax(up, 0.f), rise);
        fall = fma(gradient, fmax(-up, 0.f), fall);
        cap += source == CAPPED ? gradient : 0.f;
      }
      GLOBAL float *costs = AT(p.dCosts) + first_plane(c, lane, step > 0 ? max(node, after) : 0, 3);
      costs[0] = rise, costs[c.width] = fall, costs[2 * c.width] = cap;
    }
    BARRIER;
  }
}

// Alpha-expansion over Kolmogorov's max-flow (Debian's libmaxflow-dev): the baseline of the benchmarks.
//
// It reads one model from standard input, as peer.go writes it. It starts from each node's cheapest label, sweeps
// over the labels in order, and stops once every label has been tried with no gain. After each sweep it prints
// "SECONDS ENERGY", and at the end "labels" and the labelling. Reading the input is not timed.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#define MAXFLOW_INCLUDE_TEMPLATE_IMPLEMENTATION  // so that it gets this file's -O3 and inlining
#include <maxflow.h>

namespace {

struct Edge {
  int32_t from, to;
  float weight;
};

struct Model {
  size_t nodes, labels;
  std::vector<float> unary, distance;
  std::vector<Edge> edges;

  double energy(const std::vector<int>& x) const {
    double sum = 0;
    for (size_t i = 0; i < nodes; i++) sum += unary[i * labels + x[i]];
    for (const Edge& e : edges) sum += double(e.weight) * distance[x[e.from] * labels + x[e.to]];
    return sum;
  }
};

template <typename T>
std::vector<T> read(size_t count) {
  std::vector<T> values(count);
  if (std::fread(values.data(), sizeof(T), count, stdin) != count) {
    std::fputs("the model is cut short\n", stderr);
    std::exit(1);
  }
  return values;
}

Model read_model() {
  const auto sizes = read<uint64_t>(3);
  Model m{sizes[0], sizes[1]};
  m.unary = read<float>(m.nodes * m.labels);
  m.distance = read<float>(m.labels * m.labels);
  m.edges = read<Edge>(sizes[2]);
  return m;
}

class Expansion {
 public:
  std::vector<int> x;

  explicit Expansion(const Model& m)
      : x(m.nodes), m(m), unary(m.unary.size()), held(m.nodes), gain(m.nodes), graph(m.nodes, m.edges.size()) {
    // Integer capacities are the library's fastest. A power of two keeps whole costs exact.
    const auto [low, high] = std::minmax_element(m.unary.begin(), m.unary.end());
    const auto [near, far] = std::minmax_element(m.distance.begin(), m.distance.end());
    std::vector<float> weight(m.nodes);
    for (const Edge& e : m.edges) weight[e.from] += e.weight, weight[e.to] += e.weight;
    const float largest = std::max(-*low, *high) + std::max(-*near, *far) * *std::max_element(weight.begin(), weight.end());
    scale = std::ldexp(1.0f, 22 - std::ilogb(std::max(largest, 1e-20f)));

    // A move reads one label of every node, so the unaries are stored label by label.
    for (size_t tile = 0; tile < m.nodes; tile += 64)
      for (size_t l = 0; l < m.labels; l++)
        for (size_t i = tile; i < std::min(tile + 64, m.nodes); i++) unary[l * m.nodes + i] = m.unary[i * m.labels + l] * scale;
    for (size_t i = 0; i < m.nodes; i++) {
      const float* costs = &m.unary[i * m.labels];
      x[i] = std::min_element(costs, costs + m.labels) - costs;
      held[i] = costs[x[i]] * scale;
    }
  }

  // expand makes the best move to alpha, and reports whether any node took it. The sink's side switches.
  bool expand(int alpha) {
    const int* offered = &unary[alpha * m.nodes];
    graph.reset();
    graph.add_node(m.nodes);
    for (size_t i = 0; i < m.nodes; i++) gain[i] = held[i] - offered[i];
    for (const Edge& e : m.edges) {
      const auto cost = [&](int a, int b) { return int(e.weight * scale * m.distance[a * m.labels + b]); };
      const int p = x[e.from], q = x[e.to];
      const int now = cost(p, q), both = cost(alpha, alpha);
      // The two ends share both - now evenly where they can, which leaves less flow to find than giving it to one.
      const int most = cost(alpha, q) - now, least = both - cost(p, alpha);
      const int share = least <= most ? std::clamp((both - now) / 2, least, most) : (least + most) / 2;
      gain[e.from] -= share;
      gain[e.to] -= both - now - share;
      if (least < most) graph.add_edge(e.from, e.to, share - least, most - share);  // otherwise exact, or truncated
    }
    for (size_t i = 0; i < m.nodes; i++) graph.add_tweights(i, std::max(-gain[i], 0), std::max(gain[i], 0));
    graph.maxflow();

    bool changed = false;
    for (size_t i = 0; i < m.nodes; i++) {
      if (graph.what_segment(i, Graph::SOURCE) == Graph::SINK) x[i] = alpha, held[i] = offered[i], changed = true;
    }
    return changed;
  }

 private:
  using Graph = maxflow::Graph_III;
  const Model& m;
  float scale;
  std::vector<int> unary, held, gain;
  Graph graph;
};

}  // namespace

int main(int argc, char**) {
  const Model m = read_model();
  const auto start = std::chrono::steady_clock::now();
  Expansion solver(m);
  std::vector<int> order(m.labels), count(m.labels);
  std::iota(order.begin(), order.end(), 0);
  if (argc > 1) {  // --commonest-first
    for (int label : solver.x) count[label]++;
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return count[a] > count[b]; });
  }
  for (size_t idle = 0; idle < m.labels;) {
    for (size_t k = 0; k < m.labels && idle < m.labels; k++) idle = solver.expand(order[k]) ? 1 : idle + 1;
    const double energy = m.energy(solver.x);
    std::printf("%.6f %.17g\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), energy);
  }
  std::puts("labels");
  for (int label : solver.x) std::printf("%d\n", label);
}

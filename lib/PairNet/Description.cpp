#include "lib/PairNet/Description.h"

#include "files/Error.h"
#include "files/TensorFile.h"
#include "lib/PairNet/Basis.h"

#include <algorithm>
#include <bit>
#include <list>

namespace hc::pairnet {
namespace {

class Writer {
public:
  explicit Writer(const Network &network);

  void write(rt::OutputFile &description, rt::OutputFile &weights) const {
    description.write(text);
    rt::writeSafetensors(weights, tensors);
  }

private:
  template <typename... Parts> void line(const Parts &...parts) {
    text += rt::concat("  ", parts..., "\n");
  }

  /// Declares the parameter `%name`, and keeps its values for the weights file.
  template <typename T>
  void param(const char *name, const rt::Shape &shape,
             const std::vector<T> &values) {
    constexpr bool real = std::is_same_v<T, double>;
    hc_tensor_info info{name, real ? HC_F64 : HC_I64, HC_REAL};
    rt::setShape(info, shape);
    storage.emplace_back(reinterpret_cast<const char *>(values.data()),
                         info.bytes);
    tensors.push_back({info, storage.back().data()});
    std::string sizes;
    for (int64_t size : shape)
      sizes += rt::concat(sizes.empty() ? "" : ", ", size);
    line("%", name, " = hc.param \"", name, "\" {shape = [", sizes,
         "], type = ", real ? "f64" : "i64", "}");
  }

  /// A parameter with `get(input, layout)` for each input.
  template <typename Get> void perInput(const char *name, Get get) {
    std::vector<decltype(get(inputs[0], basis.layouts[0]))> values;
    values.reserve(count);
    for (int i = 0; i < count; ++i)
      values.push_back(get(inputs[i], basis.layouts[i]));
    param(name, {count}, values);
  }

  void activate();
  void findCell();
  void expand();
  void combine();

  const Network &network;
  const std::vector<Input> &inputs;
  Basis basis;
  int64_t count;
  std::string text;
  std::vector<rt::TensorData> tensors;
  std::list<std::string> storage;
};

Writer::Writer(const Network &network)
    : network(network), inputs(network.design.inputs), basis(network.design),
      count(std::ssize(inputs)) {
  text = rt::concat("hc.model @pairnet(%x: tensor<?x", count, "xf64>) {\n");
  activate();
  findCell();
  expand();
  combine();
  text += "}\n";
}

void Writer::activate() {
  line("// Each input is held to its training range, and then activated.");
  perInput("low", [](auto &input, auto &) { return input.range.low; });
  perInput("high", [](auto &input, auto &) { return input.range.high; });
  perInput("gain", [](auto &, auto &layout) { return layout.gain; });
  line("%raised = hc.maximum %x, %low");
  line("%held = hc.minimum %raised, %high");
  line("%offset = hc.sub %held, %low");
  if (std::ranges::count(inputs, 0, &Input::bend) == count)
    return line("%activated = hc.mul %offset, %gain");
  perInput("bend", [](auto &input, auto &) { return input.bend; });
  line("%rise = hc.mul %offset, %gain");
  line("%zero = hc.constant {value = 0.0, type = f64}");
  line("%one = hc.constant {value = 1.0, type = f64}");
  line("%straight = hc.compare %bend, %zero {predicate = eq}");
  line("%ratio = hc.add %rise, %one");
  line("%bent = hc.log %ratio");
  line("%activated = hc.select %straight, %rise, %bent");
}

void Writer::findCell() {
  // Rows are padded with edges that no input reaches.
  int64_t most =
      std::max(2, std::ranges::max(inputs, {}, &Input::intervals).intervals());
  std::vector<double> edges(count * (most - 1), INFINITY);
  std::vector<double> scales(count * most), shifts(count * most);
  for (int i = 0; i < count; ++i) {
    std::ranges::copy(inputs[i].edges, &edges[i * (most - 1)]);
    const std::vector<Affine> &maps = basis.layouts[i].local;
    std::ranges::transform(maps, &scales[i * most], &Affine::scale);
    std::ranges::transform(maps, &shifts[i * most], &Affine::shift);
  }
  text += "\n";
  line("// The intervals give the cell, and h runs from -1/2 to 1/2 in each.");
  param("edges", {count, most - 1}, edges);
  param("scales", {1, count, most}, scales);
  param("shifts", {1, count, most}, shifts);
  perInput("strides", [](auto &, auto &layout) { return layout.stride; });
  line("%interval = hc.bucketize %held, %edges {right = true}");
  line("%steps = hc.mul %interval, %strides");
  line("%cell = hc.sum %steps {axes = [1], keep = true}");
  line("%index = hc.reshape %interval {shape = [-1, ", count, ", 1]}");
  for (const char *name : {"scale", "shift"}) {
    line("%own_", name, " = hc.gather %", name, "s, %index {axis = 2}");
    line("%", name, " = hc.reshape %own_", name, " {shape = [-1, ", count,
         "]}");
  }
  line("%scaled = hc.mul %activated, %scale");
  line("%h = hc.add %scaled, %shift");
}

void Writer::expand() {
  // The sum of squares becomes a last factor, whose partner is the 1.
  std::vector<int64_t> lefts, rights;
  for (auto [left, right] : basis.products) {
    lefts.push_back(left);
    rights.push_back(right);
  }
  lefts.push_back(0);
  rights.push_back(count + 1);
  text += "\n";
  line(
      "// Each term is a product of two of 1, the h and their sum of squares.");
  perInput("squares", [](auto &, auto &layout) { return layout.square; });
  param("lefts", {1, basis.terms()}, lefts);
  param("rights", {1, basis.terms()}, rights);
  std::vector<double> unit(count + 2);
  unit[0] = 1;
  param("unit", {count + 2}, unit);
  line("%squared = hc.mul %h, %h");
  line("%weighted = hc.mul %squared, %squares");
  line("%bowl = hc.sum %weighted {axes = [1], keep = true}");
  line("%joined = hc.concat %h, %bowl {axis = 1}");
  line("%padded = hc.pad %joined {before = [0, 1], after = [0, 0]}");
  line("%factors = hc.add %padded, %unit");
  line("%left = hc.gather %factors, %lefts {axis = 1}");
  line("%right = hc.gather %factors, %rights {axis = 1}");
  line("%terms = hc.mul %left, %right");
}

void Writer::combine() {
  text += "\n";
  line("// The cell's coefficients weigh the terms.");
  param("coefficients", {basis.cells, basis.outputs(), basis.terms()},
        network.coefficients);
  line("%place = hc.reshape %cell {shape = [-1, 1, 1]}");
  line("%own = hc.gather %coefficients, %place {axis = 0}");
  line("%row = hc.reshape %terms {shape = [-1, 1, ", basis.terms(), "]}");
  line("%parts = hc.mul %own, %row");
  line("%y = hc.sum %parts {axes = [2]}");
  if (!network.classifies)
    return line("hc.return %y");
  line("%top = hc.max %y {axes = [1], keep = true}");
  line("%below = hc.sub %y, %top");
  line("%odds = hc.exp %below");
  line("%total = hc.sum %odds {axes = [1], keep = true}");
  line("%probabilities = hc.div %odds, %total");
  line("hc.return %probabilities");
}

} // namespace

void writeModel(const Network &network, rt::OutputFile &description,
                rt::OutputFile &weights) {
  Writer(network).write(description, weights);
}

int64_t chooseBatch(int64_t inputs, int64_t outputs) {
  return std::bit_floor<uint64_t>(
      std::max<int64_t>(16, (1 << 15) / (inputs + outputs)));
}

} // namespace hc::pairnet

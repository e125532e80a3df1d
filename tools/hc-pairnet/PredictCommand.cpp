#include "Commands.h"
#include "Predictor.h"
#include "Table.h"
#include "common/Timing.h"
#include "files/Error.h"
#include "files/TensorFile.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

namespace hc::pairnet {

static void writeCsv(rt::OutputFile &file, const Table &table,
                     const Schema &schema, std::span<const double> y) {
  CsvWriter writer(file);
  for (const std::string &name : table.header)
    writer.addText(name);
  for (const std::string &name : schema.classes)
    writer.addText("probability_" + name);
  for (const std::string &name : schema.targets)
    writer.addText("predicted_" + name);
  writer.endRow();

  table.copyRows(writer, [&](int64_t row) {
    auto outputs = y.subspan(row * schema.outputs(), schema.outputs());
    for (double value : outputs)
      writer.addNumber(value);
    if (!schema.classes.empty())
      writer.addText(
          schema.classes[std::ranges::max_element(outputs) - outputs.begin()]);
    writer.endRow();
  });
  writer.flush();
}

void runPredict(const Flags &flags) {
  std::error_code ignored;
  if (std::filesystem::equivalent(flags.table, flags.predictions, ignored))
    rt::fail(HC_INVALID_CALL, "-o names the table itself");
  for (const char *name : {schemaFile, descriptionFile, weightsFile})
    if (std::filesystem::equivalent(std::filesystem::path(flags.folder) / name,
                                    flags.predictions, ignored))
      rt::fail(HC_INVALID_CALL, "-o names the model's own ", name);
  Schema schema = readSchema(flags.folder);
  auto table = Table::open(flags.table, schema.inputs, flags.decimal);
  Table::Values values =
      table->readNumbers(table->findInputs(schema.inputs, schema.targets), {});
  rt::OutputFile file(flags.predictions);

  Predictor predictor(flags.folder, schema, values.rows, flags.options.threads);
  std::vector<double> y(values.rows * schema.outputs());
  rt::Stopwatch running;
  predictor.run(values.x, y);
  double seconds = running.seconds();

  if (flags.predictions.ends_with(".npy")) {
    hc_tensor_info info{"output", HC_F64};
    rt::setShape(info, {values.rows, static_cast<int64_t>(schema.outputs())});
    rt::writeNpy(file, {info, y.data()});
  } else {
    writeCsv(file, *table, schema, y);
  }
  file.commit();
  // Not on the standard output, which -o may name.
  std::fprintf(stderr, "Predicted %" PRId64 " rows in %.3f ms\n", values.rows,
               1e3 * seconds);
}

} // namespace hc::pairnet

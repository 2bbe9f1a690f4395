#include "deepwell/cli/live_page.h"

#include "deepwell/datasets/xyz_writer.h"
#include "deepwell/dynamics/dynamics.h"
#include "deepwell/formats/config_file.h"

namespace deepwell::cli {
namespace {

/// The first frames of the first system, for the page to run and to compare with.
std::string frames_to_show(const TaskSetup& task) {
  constexpr std::int64_t kEnoughAtoms = 2000;
  const TrainingData& data = task.data;
  std::string text;
  std::int64_t atoms = 0;
  for (const Frame& frame : (data.validation.empty() ? data.training : data.validation)[0].frames) {
    text += format_xyz(frame, task.model.types().names, trajectory_fields(task.model));
    atoms += frame.size();
    if (atoms >= kEnoughAtoms) break;
  }
  return text;
}

}  // namespace

server::Files live_page(const Path& folder, const std::vector<TaskSetup>& tasks) {
  if (folder.empty()) return {};
  if (tasks.size() > 1 || !tasks[0].model.output().is_energy)
    throw Error("--page needs a run that trains one model of the energy");
  Json samples = within("--page needs the folder that `./run demo` builds",
                        [&] { return read_config(folder / "samples/samples.json"); });
  samples.insert(samples.begin(), Json{{"name", "In training"},
                                       {"model", "../../model.dw"},
                                       {"structure", "live.xyz"},
                                       {"status", "../../status.json"}});
  server::Files files{{"/live/samples/samples.json", samples.dump()},
                      {"/live/samples/live.xyz", frames_to_show(tasks[0])}};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    files.try_emplace("/live/" + entry.path().lexically_relative(folder).generic_string(),
                      read_file(entry.path()));
  }
  return files;
}

}  // namespace deepwell::cli

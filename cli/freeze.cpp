#include "deepwell/base/log.h"
#include "deepwell/cli/commands.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/model_file.h"

namespace deepwell::cli {

void freeze(const FreezeArguments& arguments) {
  Path output = arguments.output;
  if (!output.has_extension()) output += ".dw";
  const Path checkpoint = find_model(arguments.checkpoint);
  if (std::filesystem::weakly_canonical(checkpoint) == std::filesystem::weakly_canonical(output)) {
    throw Error("{} would replace the checkpoint that it is made from", output.string());
  }
  export_model(output, *load_model(checkpoint, arguments.head));
  log_info("saved the model of {} to {}", checkpoint.string(), output.string());
}

}  // namespace deepwell::cli

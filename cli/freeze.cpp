#include "deepwell/base/log.h"
#include "deepwell/cli/commands.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/formats/adapter.h"
#include "deepwell/formats/checkpoints.h"

namespace deepwell::cli {

void freeze(const FreezeArguments& arguments) {
  const Path output = model_output(arguments.checkpoint, arguments.output, arguments.suffix);
  const Path checkpoint = find_model(arguments.checkpoint.path);
  const ModelFile file = open_model(arguments.checkpoint);
  if (arguments.as_adapter) {
    if (is_deepmd_name(output)) throw Error("an adapter is a .dw file, not {}", output.string());
    save_adapter(output, file);
  } else {
    export_model(output, *file.model);
  }
  log_info("saved the {} of {} to {}", arguments.as_adapter ? "adapter" : "model",
           checkpoint.string(), output.string());
}

}  // namespace deepwell::cli

#include "deepwell/formats/deepmd/kinds.h"

namespace deepwell::deepmd {

Kind hybrid_kind() {
  return {"hybrid",
          {"hybrid"},
          [](const Json& tree) {
            expect(tree, "@version", {1});
            Json list = Json::array();
            for (const Json& part : tree.at("list"))
              list.push_back(descriptor_kinds().settings(part));
            return Json{{"list", list}};
          },
          [](const Part& part, const Json& settings) {
            part.classify("Descriptor", 1);
            const Part list = part.child({"list", "descrpt_list", "list"});
            for (std::int64_t index = 0; index < std::ssize(settings.at("list")); ++index) {
              descriptor_kinds().describe(list.item(index), settings.at("list").at(index));
            }
          }};
}

}  // namespace deepwell::deepmd

#include "io/answers.h"

#include "io/report/json.h"

namespace rackcast {

Answer answer_of(const Result& result) {
  return {"run", run_text(result), run_json(result), "", result.warnings, result.obstacles.empty()};
}

}  // namespace rackcast

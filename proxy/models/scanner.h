#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "proxy/models/form_scanner.h"
#include "proxy/models/json_scanner.h"
#include "proxy/models/mentions.h"

namespace rouse::proxy {

// Finds the model that a request's body names, as the body arrives and without keeping it. The
// whole body must be scanned, since its last bytes may name another.
class ModelScanner {
 public:
  using Outcome = ModelMentions::Outcome;

  // A body that is not `multipart/form-data` is read as JSON, whatever its type: `curl -d` calls
  // JSON a form, and backends accept that.
  explicit ModelScanner(std::string_view content_type);

  // Takes the next piece, of any size. False once the body is sure to be ambiguous or malformed;
  // `finish` may then be called at once.
  bool scan(std::string_view piece);
  Outcome finish();

  // If it is `named`: the decoded name, which is UTF-8 but may hold control characters.
  [[nodiscard]] std::string_view name() const { return mentions_.name(); }
  // If it is `named`: where the body has that name, in ascending order. Usually there is one place.
  [[nodiscard]] std::span<const ByteRange> values() const { return mentions_.values(); }
  // What to put in place of each of `values` for the body to name `model`, which is one line.
  [[nodiscard]] std::string encode(std::string_view model) const;
  // If it is `malformed`: why, as a clause about the body, such as "it is not valid JSON". It
  // quotes nothing from the request, and outlives the scanner.
  [[nodiscard]] std::string_view fault() const { return mentions_.fault(); }

 private:
  ModelMentions mentions_;
  std::variant<JsonScanner, FormScanner> format_;
};

}  // namespace rouse::proxy

#ifndef MLIRD_CLIENT_RENDER_JSON_H_
#define MLIRD_CLIENT_RENDER_JSON_H_

#include <string>

#include "google/protobuf/message.h"

namespace mlird {

// Proto3 JSON with the .proto's field names, and with the fields that have their default values.
std::string MessageJson(const google::protobuf::Message& message, bool is_indented);

}  // namespace mlird

#endif  // MLIRD_CLIENT_RENDER_JSON_H_

#pragma once

#include <google/protobuf/text_format.h>

#include <stdexcept>
#include <string>

#include "talweg/v1/model.pb.h"

namespace talweg {

inline v1::Model ModelFromText(const std::string& text) {
  v1::Model model;
  if (!google::protobuf::TextFormat::ParseFromString(text, &model)) throw std::logic_error(text);
  return model;
}

}  // namespace talweg

#include "lib/base/flags.h"

#include "CLI/CLI.hpp"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/descriptor.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace mlird {
namespace {

template <typename T>
CLI::Option* AddParsed(CLI::App& app, const std::string& names, T* value, const std::string& help,
                       absl::StatusOr<T> (*parse)(absl::string_view)) {
  const auto store = [=](const std::string& text) {
    const absl::StatusOr<T> parsed = parse(text);
    if (!parsed.ok()) throw CLI::ValidationError(names, std::string(parsed.status().message()));
    *value = *parsed;
  };
  return app.add_option_function<std::string>(names, store, help);
}

}  // namespace

struct Flags::Parser {
  CLI::App app;
};

Flags::Flags(const std::string& program, const std::string& summary, const std::string& footer)
    : parser_(std::make_unique<Parser>()) {
  parser_->app.name(program)->description(summary)->footer(footer);
  parser_->app.set_help_flag("-h,--help", "Print this help");
}

Flags::~Flags() = default;

void Flags::Switch(const std::string& names, bool* value, const std::string& help) {
  parser_->app.add_flag(names, *value, help);
}

void Flags::Text(const std::string& names, const std::string& shape, std::string* value,
                 const std::string& help) {
  parser_->app.add_option(names, *value, help)->type_name(shape);
}

void Flags::Text(const std::string& names, const std::string& shape,
                 std::optional<std::string>* value, const std::string& help) {
  const auto store = [value](const std::string& text) { *value = text; };
  parser_->app.add_option_function<std::string>(names, store, help)->type_name(shape);
}

void Flags::List(const std::string& names, const std::string& shape,
                 std::vector<std::string>* values, const std::string& help) {
  parser_->app.add_option(names, *values, help)
      ->type_name(shape)
      ->allow_extra_args(!names.starts_with('-'));
}

void Flags::Choice(const std::string& names, const std::vector<std::string>& choices,
                   std::string* value, const std::string& help) {
  parser_->app.add_option(names, *value, help)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(absl::StrJoin(choices, "|"));
}

void Flags::Number(const std::string& names, int64_t min, int64_t max, int64_t* value,
                   const std::string& help) {
  parser_->app.add_option(names, *value, help)
      ->check(CLI::Range(min, max).description(""))
      ->type_name("N");
}

void Flags::Real(const std::string& names, std::optional<double>* value, const std::string& help) {
  parser_->app
      .add_option_function<double>(
          names, [value](double number) { *value = number; }, help)
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("X");
}

void Flags::Size(const std::string& names, uint64_t* bytes, const std::string& help) {
  AddParsed(parser_->app, names, bytes, help, ParseSize)->type_name("SIZE");
}

void Flags::Duration(const std::string& names, absl::Duration* value, const std::string& help) {
  AddParsed(parser_->app, names, value, help, ParseDuration)->type_name("TIME");
}

std::optional<int> Flags::Parse(const std::vector<std::string>& arguments, int output, int error) {
  CLI::App& app = parser_->app;
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    WriteAll(output, app.help()).IgnoreError();
    return 0;
  } catch (const CLI::ParseError& wrong) {
    WriteAll(error, absl::StrCat(app.get_name(), ": error: ", ForTerminal(wrong.what()), "\nTry '",
                                 app.get_name(), " --help'.\n"))
        .IgnoreError();
    return 2;
  }
}

std::vector<std::string> Flags::Names() const {
  std::vector<std::string> names;
  for (const CLI::Option* option : parser_->app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    for (const std::string& name : option->get_snames()) names.push_back("-" + name);
  }
  return names;
}

}  // namespace mlird

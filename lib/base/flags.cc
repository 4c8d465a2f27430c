#include "lib/base/flags.h"

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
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

// CLI11 lays out its help in another way with each version, and the manual pages are made from
// this.
std::string Help(const CLI::App& app) {
  constexpr size_t kColumn = 30;
  std::string usage = app.get_name() + " [OPTIONS]";
  std::string positionals;
  std::string options;
  for (const CLI::Option* option : app.get_options()) {
    const bool is_positional = !option->nonpositional();
    const bool is_list = option->get_expected_max() > 1;
    const std::string name = option->get_name(is_positional, /*all_options=*/!is_positional);
    const std::string shape = option->get_type_size() == 0 ? "" : option->get_type_name();
    std::string row =
        absl::StrCat("  ", name, shape.empty() ? "" : " ", shape, is_list ? " ..." : "");
    row += row.size() < kColumn ? std::string(kColumn - row.size(), ' ')
                                : "\n" + std::string(kColumn, ' ');
    absl::StrAppend(is_positional ? &positionals : &options, row, option->get_description(), "\n");
    if (is_positional) absl::StrAppend(&usage, " [", name, is_list ? "...]" : "]");
  }
  return absl::StrCat(app.get_description(), "\nUsage: ", usage, "\n",
                      positionals.empty() ? "" : "\nPositionals:\n", positionals, "\nOptions:\n",
                      options, "\n", app.get_footer(), "\n");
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
  // CLI11 would take 010 for eight.
  const auto without_zeros = [](std::string text) {
    while (text.size() > 1 && text[0] == '0' && absl::ascii_isdigit(text[1])) text.erase(0, 1);
    return text;
  };
  parser_->app.add_option(names, *value, help)
      ->transform(without_zeros)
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
  // CLI11 takes a value in brackets for a list, or for an escape. Another last byte hides it.
  std::vector reversed(arguments.rbegin(), arguments.rend());
  for (std::string& word : reversed) {
    if (word.ends_with(']')) word += '\0';
  }
  for (CLI::Option* option : app.get_options()) {
    option->transform([](std::string value) {
      if (value.ends_with('\0')) value.pop_back();
      return value;
    });
  }
  try {
    app.parse(reversed);
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    WriteAll(output, Help(app)).IgnoreError();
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

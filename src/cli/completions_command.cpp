// `tarn completions`: a shell's completion script, made from the flags themselves.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/output.h"

namespace tarn::cli {
namespace {

constexpr auto kExamples = R"--(Examples:
  tarn completions bash > ~/.local/share/bash-completion/completions/tarn
  tarn completions zsh > ~/.zfunc/_tarn
  tarn completions fish > ~/.config/fish/completions/tarn.fish)--";

// Each takes the cases for the subcommands, the subcommands' names and the global flags. Other words are files.
constexpr auto kBash = R"(_tarn() {{
  local word flags='{2}' words='{1}' current=${{COMP_WORDS[COMP_CWORD]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in
{0}      *) continue ;;
    esac
    words=
    break
  done
  [[ $current != -* ]] || words=$flags
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _tarn tarn
)";
constexpr auto kZsh = R"(#compdef tarn
_tarn() {{
  local word flags='{2}' names='{1}'
  for word in ${{words[2,CURRENT-1]}}; do
    case $word in
{0}      *) continue ;;
    esac
    names=
    break
  done
  [[ $PREFIX != -* ]] || names=$flags
  compadd -- ${{=names}} || _files
}}
if [[ $funcstack[1] == _tarn ]]; then _tarn "$@"; else compdef _tarn tarn; fi
)";

std::vector<const CLI::App*> subcommands_of(const CLI::App& tarn) { return tarn.get_subcommands(nullptr); }

std::vector<std::string> flags_of(const CLI::App& app) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;  // Hidden.
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

std::string bourne_script(const CLI::App& tarn, const char* form) {
  std::string cases;
  std::string names;
  for (const CLI::App* command : subcommands_of(tarn)) {
    cases += fmt::format("      {}) flags='{}' ;;\n", command->get_name(), fmt::join(flags_of(*command), " "));
    names += (names.empty() ? "" : " ") + command->get_name();
  }
  return fmt::format(fmt::runtime(form), cases, names, fmt::join(flags_of(tarn), " "));
}

std::string fish_script(const CLI::App& tarn) {
  std::string script;
  for (const std::string& flag : flags_of(tarn)) script += fmt::format("complete -c tarn -l {}\n", flag.substr(2));
  for (const CLI::App* command : subcommands_of(tarn)) {
    const std::string& name = command->get_name();
    script += fmt::format("complete -c tarn -f -n __fish_use_subcommand -a {}\n", name);
    for (const std::string& flag : flags_of(*command))
      script += fmt::format("complete -c tarn -n '__fish_seen_subcommand_from {}' -l {}\n", name, flag.substr(2));
  }
  return script;
}

}  // namespace

Command add_completions(CLI::App& tarn) {
  const auto shell = std::make_shared<std::string>();
  CLI::App* app = tarn.add_subcommand("completions", "Print a shell's completion script")->footer(kExamples);
  app->add_option("SHELL", *shell, "bash, zsh or fish")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""));
  return {app, [shell, &tarn](const GlobalFlags& /*global*/) {
            print(*shell == "fish" ? fish_script(tarn) : bourne_script(tarn, *shell == "zsh" ? kZsh : kBash));
            return kSuccess;
          }};
}

}  // namespace tarn::cli
